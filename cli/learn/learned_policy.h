/* Formats what a command needed during a run as a policy with comments. */
#pragma once

#include "base/strvec.h"
#include "cli/report/denial_counts.h"

/* The first words of every such policy. */
#define LEARNED_POLICY_MARK "// Learned by picket from one run of"

/* The paths are spelled as in a policy. */
struct learned_policy {
    const char *program; /* the command's first word; the rest may hold secrets */
    int status;
    const char *extends; /* as JSON; may be NULL */
    struct strvec *hosts, *requests, *written;
    const struct strvec *given_writes, *given_ports; /* from --allow-write and --allow-local */
    const struct strvec *given_hosts; /* from --allow-local, where listed ports are switched off */
    const struct denial_counts *denied;
};

/* It sorts `hosts`, `requests` and `written`. */
void learned_policy_describe(const struct learned_policy *learned, struct buffer *out);
