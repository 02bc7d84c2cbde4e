/* One command in a named sandbox, seen from the picket that sends it: the counterpart of
 * launcher/run.h. The command ends if this process dies first. A join borrows the loop, the name
 * and what its options point to. */
#pragma once

#include "launcher/named/host.h"
#include "policy/query.h"

enum join_refusal {
    JOIN_NOT_RUNNING,
    JOIN_REFUSED
};

/* The policy that the command expects. */
struct join_policy {
    const struct strvec *flags; /* none joins whatever is running */
    const char *workspace;      /* the folder that the policy must be for, or NULL */
};

struct join_options {
    const char *script;           /* what the command rules judge: this, or else `words` */
    const char *const *words;     /* NULL-terminated */
    const char *const *arguments; /* what is executed */
    const char *const *environment;
    const char *directory;
    const int *streams, *passed; /* as in struct run_options, like the next two */
    size_t passed_count;
    bool job_control;
    struct summary_wishes summary;
    /* Gets warnings, and NOTICE_EXPOSED. With `wants_denials`, it gets the command's denials too.
     */
    const struct sink *sink;
    bool wants_denials;
    /* If set, denials come here instead, with the words of `picket check`. */
    void (*denied)(void *argument, const struct query_result *result, const char *message);
    void (*started)(void *argument); /* may be NULL */
    void *argument;
};

/* Connects, and waits until the sandbox is ready. Nothing has run if this fails. */
struct join *join_open(const struct sandbox_name *name, const struct join_policy *policy,
                       enum join_refusal *refusal, struct error *error);
bool join_start(struct join *join, struct event_base *base, const struct join_options *options,
                struct error *error) MUST_USE;
/* As run_wait, but what the command leaves in the background goes on. The summary is appended. */
bool join_wait(struct join *join, struct run_result *result, struct buffer *summary,
               struct error *error) MUST_USE;
/* SIGKILL ends the command and all that it started. */
void join_signal(struct join *join, int number);
/* Ends the command if it is still running. Accepts NULL. */
void join_free(struct join *join);
