/* Reads ssh's command line into a request to the gateway. No option is passed on. One is accepted
 * only if the request has a place for it, or if the gateway does that anyway. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "launcher/init/protocol/ssh_gateway.h"

struct shim_options {
    struct gateway_request request;
    bool local;    /* it connects nowhere, so the real client can answer: -G, -Q, -V */
    bool no_input; /* -n */
    struct arena arena;
};

/* `arguments` start with the program, and are borrowed. `options` must be zeroed. */
bool shim_options_read(struct shim_options *options, char *const *arguments, struct error *error)
    MUST_USE;
