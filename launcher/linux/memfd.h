/* Anonymous files that pass data or a program to another process, and leave nothing on disk. The
 * caller owns the descriptor, which is close-on-exec, at offset 0 and not writable. */
#pragma once

#include "base/error.h"
#include <stddef.h>

int memfd_from_data(const void *bytes, size_t size, struct error *error);
/* An empty one that stays writable. */
int memfd_writable(struct error *error);

/* The sandbox's init, which is built into picket, as a file that can be executed. */
int memfd_of_init(struct error *error);
/* The same in two steps, so that bubblewrap can be started between them. */
int memfd_of_init_begin(struct error *error);
bool memfd_of_init_finish(int fd, struct error *error) MUST_USE;
/* Likewise the program of a run's proxy. */
int memfd_of_proxy(struct error *error);
/* And that of the SSH gateway's sessions. */
int memfd_of_gateway(struct error *error);
