/* `picket proxy`: a master that reads the policy and writes the audit log, and confined workers
 * that serve the clients. A reload starts new workers and lets the old ones finish. A worker's
 * configuration therefore never changes, and it needs no access to the policy's files. */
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
    const char *metrics; /* may be NULL */
    unsigned workers;
    bool monitor, debug, strict, quiet;
};

/* Runs the service. Returns after a signal has stopped it and the workers have exited. */
bool service_run(const struct service_options *options, struct error *error) MUST_USE;
