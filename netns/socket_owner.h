/* Finds out from Linux's /proc which process holds a socket. Uses libc alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PROGRAM_NAME_SIZE 16

typedef bool inode_test(const void *context, uint32_t inode);

/* Whether the process holds a socket whose inode passes the test. Each descriptor that is looked at
 * uses up one of `*budget`. */
bool process_holds_socket(pid_t pid, inode_test *test, const void *context, unsigned *budget);
/* Gets the name of a descendant of `root` that holds the socket; of a parent and its child, the
 * child. It gives up after a few thousand processes and descriptors. */
bool socket_owner_name(pid_t root, uint32_t inode, char name[PROGRAM_NAME_SIZE]);
