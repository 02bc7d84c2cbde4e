/* Everything that the service reads from files, checked and ready to use. It owns its parts, and
 * doesn't change once the workers have it. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/net/address_range.h"
#include "proxy/service/client_policy.h"

/* 0 means no limit. */
struct quota {
    uint64_t connections, requests_per_second;
};

struct client {
    struct table_key key;
    const char *name;
    const char *password_hash; /* NULL if it needs none */
    struct address_range *sources;
    size_t source_count;
    struct rule_list certificate_names;
    const struct client_policy *rules;
    bool report_only;
    struct quota quota;
    unsigned stats_index; /* in the stats; the master fills it in */
};

struct service_config {
    struct policy *policy;
    struct client_policy *loaded_policies;
    struct client *clients; /* if the policy has none, one that everybody is */
    size_t client_count;
    const struct policy **client_policies; /* each one's own, or NULL */
    struct table names;
    bool has_passwords;
    struct address_set balancers;
    struct tls_context *tls; /* NULL without proxy.tls */
    struct quota quota;
    uint64_t handshake_ms, idle_ms, drain_ms;
    struct arena arena;
};

/* Gives the policies' warnings to the sink. */
struct service_config *config_load(const struct policy_request *request,
                                   const struct context *context, const struct sink *sink,
                                   struct error *error);
void config_free(struct service_config *config);

/* NULL if there is none. */
const struct client *config_client(const struct service_config *config, const char *name);
/* An earlier client that takes every connection that this one would match, or NULL. */
const struct client *config_shadowing_client(const struct service_config *config,
                                             const struct client *client);
/* The client that a connection claims to be, or NULL. Its password remains to be checked.
 * `user` may be NULL; `certificate` holds the names that a verified certificate bears. */
const struct client *config_identify(const struct service_config *config,
                                     const struct address *source, const char *user,
                                     const struct strvec *certificate);
