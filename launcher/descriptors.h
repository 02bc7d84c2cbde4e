/* The descriptors that picket's caller left open for the command, as with `3>log` or `<(list)`. */
#pragma once

#include "base/error.h"
#include <stddef.h>

#define DESCRIPTORS_MAX 256

struct descriptors {
    int fds[DESCRIPTORS_MAX];
    size_t count;
};

/* Finds those above the standard streams that are pipes, files or devices. A folder or a socket
 * would be a way out of the sandbox, so none is taken. Nor is the one that `log_file` names, if it
 * is /dev/fd/N: the command could forge its lines. */
bool descriptors_find(struct descriptors *found, const char *log_file, struct error *error)
    MUST_USE;
/* Closes picket's copies of them, and of its standard input and output if those are pipes, so that
 * the other end sees the command close them. */
void descriptors_let_go(const struct descriptors *descriptors);
