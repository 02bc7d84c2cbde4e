/* The host's end of a sandbox's network: the proxy, the sockets that it serves inside the
 * namespace, exposed ports and host-loopback ports. These are served by a confined child
 * process, which netns/linux/child_protocol.h describes. The bridge borrows what it is given. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"
#include <sys/types.h>

struct event_base;
struct flush_limits;
struct secret_set;

/* What the proxy needs to terminate TLS. It makes the run's CA itself, and keeps the key. */
struct bridge_termination {
    struct cursor roots; /* the PEM text of the CAs that servers are verified against */
    const struct secret_set *secrets;
    /* Called from the loop, before the command starts, with the CA's certificate as PEM. */
    bool (*certified)(void *argument, const char *certificate, struct error *error);
};

struct bridge_options {
    const struct strvec *ports; /* each as given to --port */
    bool ports_on_host;         /* another program, such as Docker, binds the ports */
    /* Called from the loop if the network can't be set up. The command has not started. */
    void (*failed)(void *argument, const struct error *error);
    void *argument;
    struct bridge_termination termination; /* `{0}` if no host is terminated */
};

/* A file that the sandbox sees in place of the host's. */
struct bridge_file {
    const char *path; /* with symlinks resolved */
    const char *contents;
};

struct bridge *bridge_new(struct event_base *base, const struct ruleset *ruleset,
                          const struct bridge_options *options, const struct sink *sink,
                          struct error *error);
/* Starts the child from `program`, an executable file that the caller keeps. If TLS is terminated,
 * the child goes on to make the CA. */
bool bridge_spawn(struct bridge *bridge, int program, struct error *error) MUST_USE;
/* Gives the child its rules and secrets; call it after bridge_spawn, before the loop runs. `root`
 * is the ancestor of all the sandbox's processes, so that a denial can name its program. The
 * command starts only once the child is confined and has bound the exposed ports. */
bool bridge_start(struct bridge *bridge, pid_t root, struct error *error) MUST_USE;
/* Gives the child a copy of these rules, for later connections and look-ups. The network's mode,
 * parent proxies and GeoIP databases stay as they were. */
bool bridge_set_ruleset(struct bridge *bridge, const struct ruleset *ruleset, struct error *error)
    MUST_USE;
/* Gives a secret a new value, for later requests. */
void bridge_set_secret(struct bridge *bridge, const char *name, const char *value);
/* May be called once the init has exited, so that the child finishes while bubblewrap does.
 * bridge_flush must still follow, and sets the limits. */
void bridge_begin_flush(struct bridge *bridge);
/* Call this once, after the sandbox has ended, from outside the event loop. It reports on the ports
 * that the command missed, and then does as proxy_flush. */
bool bridge_flush(struct bridge *bridge, const struct flush_limits *limits);
void bridge_free(struct bridge *bridge);

/* False if the command shares the host's network. */
bool bridge_needs_namespace(const struct bridge *bridge);
const struct bridge_file *bridge_files(const struct bridge *bridge, size_t *count);
/* Returns the init's end of the channel. The caller passes it to the init and then closes it. */
int bridge_take_peer(struct bridge *bridge);

/* A program in the sandbox is about to listen. The first call also promises one for each later
 * listen(2), so that the bridge can stop polling. */
void bridge_look_for_servers(struct bridge *bridge);

/* Describes what a bridge would set up, for `picket config plan`. It binds nothing. */
bool bridge_describe(const struct ruleset *ruleset, const struct bridge_options *options,
                     struct buffer *out, struct error *error) MUST_USE;
