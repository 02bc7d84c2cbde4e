/* What the SSH gateway lets through. Of a ruleset it needs the network, command and ssh rules. */
#pragma once

#include "policy/exec/command_check.h"
#include "policy/net/git_rules.h"
#include "policy/ruleset.h"

/* A host as the command named it, and as ssh's configuration resolves it. */
struct gateway_host {
    const char *alias;
    struct endpoint real;
};

struct gateway_call {
    struct gateway_host host;
    const char *command; /* NULL for a login */
    bool subsystem, terminal;
};

/* What must still be checked in the stream from the command to the server. */
enum gateway_filter {
    GATEWAY_UNFILTERED,
    GATEWAY_GIT_PUSH,
    GATEWAY_SFTP_READING
};

/* `{0}` is an empty one. */
struct gateway_ruling {
    struct verdict verdict;
    struct buffer command; /* what to run, if it is allowed and not a login */
    struct buffer value;   /* of a denial, as in a record */
    enum gateway_filter filter;
    struct git_action git; /* for GATEWAY_GIT_PUSH */
    char reason[256];      /* the verdict's may point here */
};

void gateway_ruling_free(struct gateway_ruling *ruling);

/* May the gateway connect there at all? A host that only `git` names is no jump host. */
struct verdict gateway_check_host(const struct ruleset *ruleset, const struct gateway_host *host,
                                  bool as_jump);
/* Checks the host too. It parses the command, so the gateway calls it in a confined process. */
bool gateway_check_call(const struct ruleset *ruleset, const struct gateway_call *call,
                        struct gateway_ruling *ruling);
/* For command_context.at_gateway, with a ruleset as its argument. */
bool gateway_check_command(const void *ruleset, const char *host, const char *alias,
                           struct command_finding *finding);
