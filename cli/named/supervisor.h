/* Starts the background process that keeps a named sandbox: a fork of this picket, with the ruleset
 * that it has loaded, no terminal, and none of its descriptors. */
#pragma once

#include "cli/report/report.h"
#include "launcher/named/host.h"

struct supervisor_options {
    struct named_host_options host; /* the last four members are filled in here */
    struct report_options report;   /* for the whole sandbox: its audit log and its questions */
    const struct policy_request *request; /* from which the ruleset was loaded */
};

/* Returns true once the sandbox is ready, or another picket has taken the name. Until then the
 * sandbox's warnings go to standard error. The caller must have only one thread. */
bool supervisor_launch(const struct ruleset *ruleset, const struct supervisor_options *options,
                       struct error *error) MUST_USE;
