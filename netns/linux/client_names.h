/* Names the program in the sandbox whose connection or look-up was denied. That takes a search of
 * /proc, so only so many are named each second. The caller owns the struct. */
#pragma once

#include "netns/sock_diag.h"
#include "netns/socket_owner.h"

/* Does as socket_owner_name, for the sandbox's processes. */
typedef bool name_owner(void *argument, uint32_t inode, char name[PROGRAM_NAME_SIZE]);

struct client_names {
    int diag; /* a sock_diag socket in the sandbox's network, or -1; borrowed */
    name_owner *name_owner;
    void *argument;
    uint64_t second;
    unsigned searches; /* in that second */
    char name[PROGRAM_NAME_SIZE];
};

/* Both return NULL if the program is unknown, or else a name that lasts until the next call. `fd`
 * is our end: an accepted connection, or the socket that got a datagram from `client`. */
const char *client_name_of_connection(struct client_names *names, int fd);
const char *client_name_of_datagram(struct client_names *names, int fd,
                                    const struct sockaddr *client);
