/* `picket --sandbox NAME COMMAND`: joins the sandbox, first starting it if need be, and prints what
 * the command's own picket would. A join loads no policy, since the supervisor has it. */
#pragma once

#include "cli/cli.h"
#include "cli/named/supervisor.h"
#include "launcher/shell.h"

#define CLIENT_NOT_JOINED (-1)

struct client_options {
    const struct invocation *invocation;
    const char *name, *workspace, *script;
    struct shell_choice shell;
    struct supervisor_options supervisor; /* its report's flags are the command's too */
    /* Called if the sandbox must be started. The caller keeps the ruleset. */
    const struct ruleset *(*load_ruleset)(void *argument, struct error *error);
    void *argument;
    /* A running sandbox first takes the hosts that its policy now has, or else is started anew. */
    bool rereads_hosts;
    bool optional; /* a sandbox that can't be had is a warning, and CLIENT_NOT_JOINED */
};

/* Returns the status to exit with, or dies by SIGINT as the command did. */
int client_run(const struct client_options *options);
