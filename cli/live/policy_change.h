/* How `picket allow` and `picket trust` reach the user's running sandboxes.
 *
 * The command tells every sandbox's picket, on its control socket, which file has changed and what
 * was granted. Each decides for itself whether that concerns it, and answers with a line for the
 * user. A grant is added to the rules in force, and nothing else of the file comes with it. The
 * file is read again only if that is not enough, or after `picket trust`, and is then used only if
 * it passes the trust review. */
#pragma once

#include "policy/core/verdict.h"
#include "policy/ruleset.h"

struct policy_change {
    const char *path;          /* of the policy file, absolute */
    const char *template_name; /* NULL, or the argument of `picket allow -t` */
    enum verdict_grant grant;  /* GRANT_NONE for `picket trust` */
    const char *const *values; /* as the user gave them */
    size_t value_count;
    bool edited; /* the file didn't already allow all of them */
};

/* Appends a printable line for each sandbox that is concerned or doesn't answer. */
void policy_change_announce(const struct policy_change *change, const struct context *context,
                            struct buffer *report);

/* Has the one sandbox under `key`, if it is running, take the hosts and ports that its policy now
 * has. If it can't, `*stale` is its supervisor, and otherwise 0. Fails if it doesn't answer. */
bool policy_change_reread(const char *key, pid_t *stale, struct error *error) MUST_USE;

/* The sandbox's side. It borrows all of this. */
struct change_listener_options {
    struct control_server *server;
    struct run *run;
    const struct ruleset *ruleset;        /* with which the run started */
    const struct policy_request *request; /* from which that was loaded */
    const char *name;                     /* of a named sandbox, or NULL */
    const char *command;                  /* of a plain run */
};

/* Returns NULL if memory runs out, and on macOS. Free the server first. */
struct change_listener *change_listener_new(const struct change_listener_options *options);
/* Appends a warning if a named sandbox's policy files now say something that is not in force. */
void change_listener_describe_lag(const struct change_listener *listener, struct buffer *warning);
void change_listener_free(struct change_listener *listener);
