/* Everything that the service reads from files, checked and ready to use. It owns its parts, and
 * doesn't change once the workers have it. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/net/address_range.h"
#include "policy/packages/malware_list.h"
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
    unsigned stats_index; /* its entry in stats.clients; set by the master */
};

struct service_config {
    struct policy *policy;
    struct client_policy *loaded_policies;
    struct client *clients; /* if the policy lists none, one default client that matches all */
    size_t client_count;
    const struct policy **client_policies; /* each client's own policy, or NULL */
    struct table names;
    bool has_passwords;
    struct address_set balancers;
    struct tls_context *tls;     /* NULL without proxy.tls */
    struct issuer *issuer;       /* NULL without proxy.intercept; each worker fills its own cache */
    const char *roots;           /* with an issuer: the PEM against which servers are verified */
    struct malware_list malware; /* empty unless a client needs it */
    struct quota quota;
    uint64_t handshake_ms, idle_ms, drain_ms;
    struct arena arena;
};

/* Reports the policies' warnings to the sink. Free the result with config_free. */
struct service_config *config_load(const struct policy_request *request,
                                   const struct context *context, const struct sink *sink,
                                   struct error *error);
void config_free(struct service_config *config);

/* Finds a client by name. Returns NULL if there is none. */
const struct client *config_client(const struct service_config *config, const char *name);
/* Returns an earlier client that matches every connection that this one would, or NULL. */
const struct client *config_shadowing_client(const struct service_config *config,
                                             const struct client *client);
/* The most connections that the clients who may come from `source` can have between them. */
uint64_t config_connections_from(const struct service_config *config, const struct address *source);
/* Returns the client that a connection claims to be, or NULL. The caller must still check its
 * password. `user` may be NULL. `certificate` holds the names in the verified client
 * certificate. */
const struct client *config_identify(const struct service_config *config,
                                     const struct address *source, const char *user,
                                     const struct strvec *certificate);
