/* The git section that `config init --project` offers, from the repository's remotes. */
#pragma once

#include "base/buffer.h"

/* Appends it as a comment for the user to take up, or nothing if no remote is on another host. */
void scaffold_git(const char *folder, struct buffer *out);
