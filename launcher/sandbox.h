/* What a platform provides to launcher/run.h: a confined command that can be signalled and ended.
 * launcher/linux/ and launcher/darwin/ each implement it. A sandbox borrows what it is given. */
#pragma once

#include "launcher/init/protocol/launch.h"
#include "policy/ruleset.h"

struct event_base;
struct flush_limits;
struct interception;

/* The command's session and streams, and the inherited state that picket has since changed. */
struct sandbox_process {
    enum session_kind session;
    int streams[3];
    int terminal;    /* picket's own, or for SESSION_NEW the one to adopt; -1 if there is none */
    bool foreground; /* the command's group takes the terminal at the start */
    uint64_t ignored_signals, blocked_signals; /* bit n - 1 for signal n */
    uint64_t open_files;                       /* the soft limit */
};

struct sandbox_end {
    int status, signal;        /* as in struct run_result */
    const struct error *error; /* NULL unless the command never ran or the sandbox was lost */
    bool memory_total;         /* limits.memory applied to the sandbox as a whole */
    bool out_of_memory, out_of_processes, out_of_tmp; /* that limit was certainly reached */
};

/* Called from the loop, or from sandbox_signal. `ended` comes once, when no process is left. */
struct sandbox_events {
    void (*started)(void *argument);
    void (*stopped)(void *argument, int number);
    void (*ended)(void *argument, const struct sandbox_end *end);
    void *argument;
};

struct sandbox_options {
    const char *const *arguments;
    const char *directory; /* where the command starts */
    /* The platform's own variables go on top of `environment`, and `overrides` on top of those. */
    const struct strvec *environment, *overrides;
    struct sandbox_process process;
    const int *passed;
    size_t passed_count;
    const struct strvec *ports;
    bool ports_on_host;
    struct sandbox_events events;
    struct interception *interception; /* a proxy in this process renews its secrets in place */
};

/* What a sandbox holds on every platform. It is the first member of the platform's own struct. */
struct sandbox {
    struct event_base *base;
    const struct ruleset *ruleset;
    const struct sink *sink;
    struct sandbox_events events;
    bool ended;
};

struct sandbox *sandbox_start(struct event_base *base, const struct ruleset *ruleset,
                              const struct sandbox_options *options, const struct sink *sink,
                              struct error *error);
/* Replaces the rules on new connections with a copy of these. The network's mode must be the same.
 */
bool sandbox_set_ruleset(struct sandbox *sandbox, const struct ruleset *ruleset,
                         struct error *error) MUST_USE;
/* Gives the proxy a secret's new value. */
void sandbox_set_secret(struct sandbox *sandbox, const char *name, const char *value);
/* Call after `ended`, from outside the loop. Delivers what the command sent, as proxy_flush. */
bool sandbox_flush(struct sandbox *sandbox, const struct flush_limits *limits);
void sandbox_free(struct sandbox *sandbox);

/* Passes on a signal that picket got, unless it has reached the command already. */
void sandbox_signal(struct sandbox *sandbox, int number);
/* Continues a stopped command, first giving it the terminal if `foreground`. */
void sandbox_resume(struct sandbox *sandbox, bool foreground);
/* Returns once every process has stopped, and says whether one of the sandbox's own process groups
 * is in the terminal's foreground. */
bool sandbox_freeze(struct sandbox *sandbox, bool *has_terminal) MUST_USE;
void sandbox_thaw(struct sandbox *sandbox);
/* Sends SIGTERM or SIGKILL to every process. */
void sandbox_end_all(struct sandbox *sandbox, int number);

/* Whether a socket that the host makes during a run is closed to the command, in whatever folder.
 */
bool sandbox_closes_later_sockets(const struct policy *policy);

/* The readable description for `config plan`. The caller frees the buffers. */
struct sandbox_description {
    struct buffer network, filesystem, limits;
};

bool sandbox_describe(const struct ruleset *ruleset, const struct sink *sink,
                      struct sandbox_description *out, struct error *error) MUST_USE;
