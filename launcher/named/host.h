/* The supervisor of a named sandbox: a run without a command of its own, and a control socket on
 * which commands join it (launcher/named/join.h).
 *
 * It holds the policy, so it checks each command and filters its environment, whatever the client
 * is. It neither prints nor exits, and borrows the loop, the ruleset, the sink and what its options
 * point to. The sink gets every record of every command. */
#pragma once

#include "launcher/named/name.h"
#include "launcher/run.h"

/* How a joined command wants its denials summed up. */
struct summary_wishes {
    const char *program; /* the name that its picket was called by */
    bool quiet, fail_on_denial, for_model;
};

/* Makes each command's summary. What `open` is given lasts until `close`, which frees the report
 * and returns the status to exit with. */
struct summary_maker {
    void *(*open)(const struct ruleset *ruleset, const char *const *arguments,
                  const struct summary_wishes *wishes, struct error *error);
    void (*record)(void *report, const struct record *record);
    int (*close)(void *report, bool started, int status, struct buffer *summary);
};

struct named_host_options {
    const struct sandbox_name *name;
    /* What chose the policy. A command that brings any must bring the same, in the same order. */
    const struct strvec *flags;
    const struct strvec *ports;
    bool ports_on_host;
    const struct summary_maker *summaries; /* NULL for none */
    void (*ready)(void *argument);         /* called from the loop once commands can join */
    /* NULL, or called for each command that joins. What it appends is a warning for that one. */
    void (*warn_joiner)(void *argument, struct buffer *warning);
    void *argument;
};

/* Takes the name and starts the sandbox. `*taken` says whether a failure is that the name is in
 * use. */
struct named_host *named_host_new(struct event_base *base, const struct ruleset *ruleset,
                                  const struct named_host_options *options, const struct sink *sink,
                                  bool *taken, struct error *error);
/* Runs the loop until the sandbox has ended. False if it couldn't be started or was lost. */
bool named_host_wait(struct named_host *host, struct error *error) MUST_USE;
/* Kills everything in the sandbox. Call it from the loop. */
void named_host_stop(struct named_host *host);
/* The host keeps both. */
struct run *named_host_run(const struct named_host *host);
struct control_server *named_host_server(const struct named_host *host);
/* Frees the name, and only then tells those who asked for the stop. Accepts NULL. */
void named_host_free(struct named_host *host);
