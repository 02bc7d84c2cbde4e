/* The host's end of a sandbox's network: the proxy, the sockets that it serves inside the
 * namespace, exposed ports and host-loopback ports. It borrows what it is given, and talks to
 * netns/socket_server.h over a channel of its own. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"
#include <sys/types.h>

struct event_base;
struct flush_limits;

struct bridge_options {
    const struct strvec *ports; /* each as given to --port */
    bool ports_on_host;         /* another program, such as Docker, binds the ports */
    /* Called from the loop if the network can't be set up. The command has not started. */
    void (*failed)(void *argument, const struct error *error);
    void *argument;
};

/* A file that the sandbox sees in place of the host's. */
struct bridge_file {
    const char *path; /* with symlinks resolved */
    const char *contents;
};

/* Binds the exposed ports, so a busy one is an error before anything starts. */
struct bridge *bridge_new(struct event_base *base, const struct ruleset *ruleset,
                          const struct bridge_options *options, const struct sink *sink,
                          struct error *error);
/* Call this after the sandbox has ended, from outside the event loop. It reports on the ports that
 * the command missed, and then does as proxy_flush. */
bool bridge_flush(struct bridge *bridge, const struct flush_limits *limits);
void bridge_free(struct bridge *bridge);

/* False if the command shares the host's network. */
bool bridge_needs_namespace(const struct bridge *bridge);
const struct bridge_file *bridge_files(const struct bridge *bridge, size_t *count);
/* Returns the init's end of the channel. The caller passes it to the init and then closes it. */
int bridge_take_peer(struct bridge *bridge);
/* Gives the ancestor of all the sandbox's processes, so that a denial can name its program. */
void bridge_set_root_process(struct bridge *bridge, pid_t pid);

/* Describes what a bridge would set up, for `picket config plan`. It binds nothing. */
bool bridge_describe(const struct ruleset *ruleset, const struct bridge_options *options,
                     struct buffer *out, struct error *error) MUST_USE;
