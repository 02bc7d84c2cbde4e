/* A stand-in is what a mask shows in place of a file: an inode that nobody may open, with the
 * file's size and modification time, so that git and make see no change. It is a socket for a
 * socket, and a regular file for all else. Stand-ins live in a store, a tmpfs that is attached only
 * while they are bound from it. Each function sets errno when it fails. */
#pragma once

#include "base/error.h"
#include <sys/stat.h>

bool stand_in_open_store(const char *folder) MUST_USE;
/* `path` is a new name in the store. */
bool stand_in_make(const char *path, const struct stat *original) MUST_USE;
/* Makes every stand-in read-only, wherever it is bound, and detaches the store. */
bool stand_in_close_store(const char *folder) MUST_USE;
