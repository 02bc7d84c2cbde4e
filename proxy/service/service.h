/* `picket proxy`: a master that reads the policy and writes the audit log, and confined workers
 * that serve the clients. A reload starts new workers and lets the old ones finish, so a worker's
 * configuration never change and it needs no access to their files. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"
#include "policy/core/policy.h"
#include "policy/core/record.h"

#define SERVICE_WORKER_LIMIT 64

struct service_options {
    const char *program;
    struct policy_request request;
    const struct strvec *listen;
    const char *metrics;        /* may be NULL */
    const struct sink *console; /* for lines that are worded as in a run, not as the log's */
    unsigned workers;
    bool monitor, debug, strict, quiet;
    /* Called in a worker that fails. It prints the error and returns the exit status. */
    int (*report_failure)(const struct error *error);
};

/* Returns once it has been told to stop, and has. */
bool service_run(const struct service_options *options, struct error *error) MUST_USE;
