/* Keeps keys and secrets out of core dumps. */
#pragma once

#include "base/error.h"

/* Leaves all memory out of the dumps of this process and its later children. RLIMIT_CORE is not
 * enough, since a program that the kernel pipes dumps to may ignore it. */
bool core_dumps_omit_memory(struct error *error) MUST_USE;
