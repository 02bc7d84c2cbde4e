/* File descriptor helpers. On failure they leave the cause in errno. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Closes *fd unless it is negative, and sets it to -1. Preserves errno. */
void fd_close(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_close)))
/* Returns *fd and sets it to -1. Use it to pass on ownership of an AUTO_FD variable. */
int fd_take(int *fd);

bool fd_nonblocking(int fd) MUST_USE;
bool fd_close_on_exec(int fd, bool on) MUST_USE;
/* Sets a socket option whose value is an int. */
bool fd_set_option(int fd, int level, int name, int value);
/* Writes everything, waiting if the descriptor is non-blocking. */
bool fd_write_all(int fd, const void *bytes, size_t size) MUST_USE;
/* Returns how many bytes of `lines` to write next to a pipe that other programs also write to. That
 * is as many whole lines as fit in PIPE_BUF, since the kernel never interleaves such a write. If
 * the first line is longer than that, it is that line alone. */
size_t fd_atomic_lines(const char *lines, size_t size);

/* These create close-on-exec descriptors on every platform. Sockets are also non-blocking. */
int fd_socket(int family, int type, int protocol);
bool fd_socket_pair(int type, int pair[2]) MUST_USE;
bool fd_pipe(int pair[2]) MUST_USE;

/* The soft limit on open files, or 0 if it is unknown. */
uint64_t fd_limit(void);
/* Raises the soft limit on open files as far as the system allows. */
void fd_raise_limit(void);
