/* Lists the paths in git's index, versions 2 to 4 (gitformat-index(5)). Does no I/O.
 *
 * Running git would obey a config that the command may have written, and libgit2 doesn't fit in the
 * static init. Extensions are not read, so a split or sparse index lists fewer paths than git
 * tracks, and those files stay protected. */
#pragma once

#include "base/buffer.h"

#define GIT_INDEX_MAX_SIZE ((size_t)256 << 20)

typedef void git_index_visitor(void *context, const char *path);

/* Visits each path, or none if the index is malformed. */
void git_index_each(const void *bytes, size_t size, git_index_visitor *visit, void *context);
