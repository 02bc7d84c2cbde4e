/* Descriptor helpers. Those that fail leave the cause in errno. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Closes *fd unless it is negative, sets it to -1 and keeps errno. */
void fd_close(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_close)))
/* Moves a descriptor out of a variable, typically an AUTO_FD one. */
int fd_take(int *fd);

bool fd_nonblocking(int fd) MUST_USE;
bool fd_close_on_exec(int fd, bool on) MUST_USE;
/* Writes everything, waiting if the descriptor is non-blocking. */
bool fd_write_all(int fd, const void *bytes, size_t size) MUST_USE;
/* The size of the next write of `lines` to a pipe that other programs write to as well: as many
 * whole lines as fit in PIPE_BUF, which the kernel never interleaves, or else one longer line. */
size_t fd_atomic_lines(const char *lines, size_t size);

/* These make descriptors that close on exec, on every platform. Sockets are non-blocking. */
int fd_socket(int family, int type, int protocol);
bool fd_socket_pair(int type, int pair[2]) MUST_USE;
bool fd_pipe(int pair[2]) MUST_USE;

/* The soft limit on open files, or 0 if it is unknown. */
uint64_t fd_limit(void);
/* Raises it as far as the system lets it. */
void fd_raise_limit(void);
