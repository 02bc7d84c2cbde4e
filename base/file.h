/* Whole files: bounded reading and atomic replacement. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include <sys/types.h>

/* Appends the file to `out`, refusing one larger than `limit`. error->code tells why it failed.
 * A FIFO that nobody writes to reads as empty rather than blocking the open. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error) MUST_USE;
bool file_read_fd(int fd, size_t limit, struct buffer *out, struct error *error) MUST_USE;
/* Atomically replaces the file, or the target of a symlink: a reader sees either the old contents
 * or the new, even after a crash. An existing file keeps its permissions; a new one gets `mode`,
 * less the umask. */
bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode,
                  struct error *error) MUST_USE;
/* The same, but replaces whatever has that name, even a symlink, with a new file of `mode`. */
bool file_replace_name(const char *path, const void *bytes, size_t size, mode_t mode,
                       struct error *error) MUST_USE;
/* Makes a folder and its missing parents. */
bool file_make_folders(const char *path, mode_t mode, struct error *error) MUST_USE;
/* Whether both paths lead to one file, which exists. */
bool file_is_same(const char *path, const char *other);
/* Whether the path leads to a regular file that this user may run. */
bool file_is_program(const char *path);
