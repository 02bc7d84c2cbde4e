/* Giving up the calling thread's capabilities for good. */
#pragma once

#include "base/compiler.h"
#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

/* Drops all but those in `keep`, where bit n stands for capability n, and sets no_new_privs so that
 * no exec can bring them back. The cause of a failure is in errno. */
bool capabilities_drop(uint32_t keep) MUST_USE;
