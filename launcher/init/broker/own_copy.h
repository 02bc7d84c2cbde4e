/* Installs checked contents under a name. The command may still hold the file that it wrote open,
 * so renaming that file would let it change the contents after the check. */
#pragma once

#include "base/buffer.h"
#include <sys/stat.h>

/* Atomically replaces `name` with a new file that has the mode and times of `model`. Returns 0 or
 * an errno. The caller holds the broker's `names` exclusively, so the command can't open the
 * temporary file for writing. */
int own_copy_install(int folder, const char *name, const struct buffer *contents,
                     const struct stat *model) MUST_USE;
