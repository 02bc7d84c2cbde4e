/* Runs the user's ssh, with arguments of picket's making. ssh makes no connection itself. Its
 * ProxyCommand is picket-ssh again, which hands it a socket that is already connected, so the host
 * that was checked is the one that it talks to. */
#pragma once

#include "launcher/linux/gateway/session/hops.h"

#define HAND_OVER_FLAG "--hand-over"

struct ssh_launch {
    const struct ssh_hop *hop;
    int socket; /* to the hop; -1 if the user's ProxyCommand connects */
    int streams[3];
    const struct ssh_hop *next; /* for a jump host: where its standard streams lead */
    const char *command;        /* otherwise; NULL for a login */
};

/* Returns once ssh has taken the socket, or has exited. The caller keeps its descriptors. */
bool real_ssh_start(const struct ssh_session *session, const struct ssh_launch *launch, pid_t *pid,
                    struct error *error) MUST_USE;
/* Returns its exit status. */
uint8_t real_ssh_wait(const struct ssh_session *session, pid_t pid);
/* Appends the output of `ssh -G`. `port` may be NULL. */
bool real_ssh_describe(const struct ssh_session *session, const struct ssh_hop *hop,
                       const char *port, struct buffer *out, struct error *error) MUST_USE;
/* The ProxyCommand. `name` is that of the abstract socket at which the session waits. */
bool real_ssh_hand_over(const char *name) MUST_USE;
