/* The guard is the confined process that parses what the sandbox sends: the remote command, and the
 * input of a push or of a read-only transfer. It can't open a file, make a socket or run a program.
 */
#pragma once

#include "launcher/linux/gateway/session/hops.h"

struct guard_pipes {
    int from_client, to_ssh; /* between which it filters the input */
    int output, errors;      /* the client's, for refusals */
};

struct guard_order {
    struct message storage;
    const char *command; /* to run; NULL for a login */
    bool filters;        /* ssh's input must come from the guard, which is still running */
    struct record record;
};

/* Fails, with the denial recorded, unless the request is allowed on this host. */
bool guard_start(const struct ssh_session *session, const struct ssh_hop *hop,
                 const struct guard_pipes *pipes, struct guard_order *order, struct error *error)
    MUST_USE;
