/* Runs the commands of the secrets that have `ttlSeconds` again, on the caller's loop. If one
 * fails, the sink is warned, the old value stays in use, and it is tried again. It borrows what it
 * is given. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/secret_set.h"
#include "proxy/secrets/host_paths.h"

struct event_base;

struct secret_refresh_options {
    struct event_base *base;
    const struct policy *policy;
    struct secret_host_view view;
    const struct sink *sink;
    /* The value is valid, and lasts only for the call. */
    void (*refreshed)(void *argument, const char *name, const char *value);
    void *argument;
};

/* Covers the secrets that are in `set` now. */
struct secret_refresh *secret_refresh_new(const struct secret_refresh_options *options,
                                          const struct secret_set *set, struct error *error);
/* `refresh` may be NULL. */
void secret_refresh_free(struct secret_refresh *refresh);
