/* Reaching files without following a symlink that somebody else may have put in the way. */
#pragma once

#include <stddef.h>

/* Opens a folder under `root` with O_PATH, following no symlink. Fails with -1 and errno. */
int open_without_links(int root, const char *path, size_t length);

/* The /proc/self/fd path of a descriptor, for calls that don't accept an O_PATH descriptor. */
struct descriptor_name {
    char text[32];
};
struct descriptor_name own_descriptor_name(int fd);
