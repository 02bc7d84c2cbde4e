#include "proxy/service/config.h"

#include "base/text.h"
#include "policy/core/rule_path.h"
#include "proxy/dial/geoip.h"
#include "proxy/service/intercept.h"
#include "proxy/service/password.h"
#include "proxy/service/warnings.h"
#include "proxy/tls/issuer.h"
#include "proxy/tls/tls.h"
#include <string.h>

enum {
    DEFAULT_CONNECTIONS = 10000,
    DEFAULT_HANDSHAKE_SECONDS = 30,
    DEFAULT_IDLE_SECONDS = 900,
    DEFAULT_DRAIN_SECONDS = 30,
};

static uint64_t or_default(struct opt_u64 option, uint64_t otherwise)
{
    return option.value ? option.value : otherwise;
}

static bool read_sources(struct service_config *config, struct client *client,
                         const struct rule_list *list, struct error *error)
{
    client->sources = arena_alloc(&config->arena, list->count + 1, sizeof *client->sources);
    if (!client->sources)
        return fail_memory(error);
    for (; client->source_count < list->count; client->source_count++)
        if (!address_range_parse(&client->sources[client->source_count],
                                 list->items[client->source_count].text, error))
            return false;
    return true;
}

static bool check_identity(const struct policy_proxy *proxy,
                           const struct policy_client *entry_config, struct error *error)
{
    const char *hash = entry_config->password_hash.text;
    if (!hash && !entry_config->sources.count && !entry_config->certificate_names.count)
        return fail(error, "nothing identifies it; give it sources, a passwordHash or "
                           "certificateNames");
    if (entry_config->certificate_names.count && !proxy->tls_client_ca.text)
        return fail(error, "certificateNames needs proxy.tls.clientCA");
    if (hash && !password_hash_valid(hash, error))
        return fail_within(error, "make its passwordHash with `picket proxy hash`");
    return !hash || password_load(error);
}

static bool add_client(struct service_config *config, const struct policy_client *entry_config,
                       const struct context *context, struct error *error)
{
    const struct policy *top = config->policy;
    struct client_policy *entry =
        client_policy_get(&config->loaded_policies, top, &entry_config->policy, context, error);
    config->client_policies[config->client_count] = entry ? entry->own : NULL;
    struct client *client = &config->clients[config->client_count++];
    *client = (struct client){
        .key = {entry_config->name.text, strlen(entry_config->name.text)},
        .name = entry_config->name.text,
        .password_hash = entry_config->password_hash.text,
        .certificate_names = entry_config->certificate_names,
        .rules = entry,
        .report_only = text_equal(entry_config->mode.text, "report"),
        .quota = {entry_config->max_connections.value, entry_config->requests_per_second.value},
    };
    config->has_passwords |= client->password_hash != NULL;
    return entry && read_sources(config, client, &entry_config->sources, error) &&
           (!client->report_only || client_policy_make_binding(entry, top, error)) &&
           (table_add(&config->names, &client->key) || fail_memory(error));
}

static bool read_clients(struct service_config *config, const struct context *context,
                         struct error *error)
{
    static const struct policy_client default_client = {.name.text = "default"};
    const struct policy_proxy *proxy = &config->policy->proxy;
    config->clients = arena_alloc(&config->arena, proxy->client_count + 1, sizeof(struct client));
    config->client_policies =
        arena_alloc(&config->arena, proxy->client_count + 1, sizeof(const struct policy *));
    if (!config->clients || !config->client_policies)
        return fail_memory(error);
    for (size_t i = 0; i < proxy->client_count; i++) {
        const struct policy_client *entry_config = &proxy->clients[i];
        if (check_identity(proxy, entry_config, error) &&
            add_client(config, entry_config, context, error))
            continue;
        AUTO_BUFFER struct buffer where = {0};
        origin_describe(&entry_config->name.origin, &where);
        return fail_within(error, "%s: client \"%s\"", buffer_text(&where),
                           entry_config->name.text);
    }
    return proxy->client_count || add_client(config, &default_client, context, error);
}

static bool read_tls(struct service_config *config, const struct context *context,
                     struct error *error)
{
    const struct policy_proxy *proxy = &config->policy->proxy;
    char certificate[PATH_MAX], key[PATH_MAX], client_ca[PATH_MAX];
    if (!proxy->tls_certificate.text && !proxy->tls_key.text && !proxy->tls_client_ca.text &&
        !proxy->tls_required.on)
        return true;
    if (!proxy->tls_certificate.text || !proxy->tls_key.text)
        return fail(error, "proxy.tls needs both a certificate and a key");
    const struct tls_server_files files = {certificate, key,
                                           proxy->tls_client_ca.text ? client_ca : NULL};
    if (!rule_path(&proxy->tls_certificate, context, certificate, error) ||
        !rule_path(&proxy->tls_key, context, key, error) ||
        (files.client_ca && !rule_path(&proxy->tls_client_ca, context, client_ca, error)))
        return false;
    config->tls = tls_server_context(&files, error);
    return config->tls || fail_within(error, "proxy.tls");
}

static bool read_limits(struct service_config *config, struct error *error)
{
    const struct policy_proxy *proxy = &config->policy->proxy;
    config->quota = (struct quota){or_default(proxy->max_connections, DEFAULT_CONNECTIONS),
                                   proxy->requests_per_second.value};
    config->handshake_ms = 1000 * or_default(proxy->handshake_seconds, DEFAULT_HANDSHAKE_SECONDS);
    config->idle_ms = 1000 * or_default(proxy->idle_seconds, DEFAULT_IDLE_SECONDS);
    config->drain_ms = 1000 * or_default(proxy->drain_seconds, DEFAULT_DRAIN_SECONDS);
    for (size_t i = 0; i < proxy->proxy_protocol.count; i++)
        if (!address_set_add(&config->balancers, &proxy->proxy_protocol.items[i], error))
            return false;
    return true;
}

/* Checks that the GeoIP databases open, and hold the data that each client's rules need. */
static bool check_databases(const struct service_config *config, const struct context *context,
                            struct error *error)
{
    for (const struct client_policy *entry = config->loaded_policies; entry; entry = entry->next) {
        if (!entry->merged.network.geoip_databases.count)
            continue;
        struct geoip *geoip = geoip_open(&entry->merged.network, context, error);
        if (!geoip)
            return false;
        geoip_free(geoip);
    }
    return true;
}

static bool check_strictly(const struct client_policy *entry, struct error *error)
{
    for (; entry; entry = entry->next)
        if (entry->own && entry->own->unenforced)
            return fail(error, "%s (under --strict, this is an error)", entry->own->unenforced);
    return true;
}

static bool read_malware_list(struct service_config *config, const struct context *context,
                              const struct sink *sink, struct error *error)
{
    for (const struct client_policy *entry = config->loaded_policies; entry; entry = entry->next)
        if (entry->merged.packages.block_malware.on)
            return malware_list_open(&config->malware, context, error) &&
                   malware_list_report(&config->malware, sink, error);
    return true;
}

struct service_config *config_load(const struct policy_request *request,
                                   const struct context *context, const struct sink *sink,
                                   struct error *error)
{
    struct service_config *config = allocate(sizeof *config, error);
    if (!config)
        return NULL;
    config->policy = policy_load(request, context, error);
    if (config->policy)
        sink_warn_each(sink, &config->policy->warnings);
    if (!config->policy || !read_limits(config, error) || !read_clients(config, context, error) ||
        (request->strict && !check_strictly(config->loaded_policies, error)) ||
        !read_tls(config, context, error) || !intercept_load(config, context, error) ||
        !check_databases(config, context, error) ||
        !read_malware_list(config, context, sink, error)) {
        config_free(config);
        return NULL;
    }
    warn_of_unenforced(config->policy, config->loaded_policies, sink);
    warn_of_hidden_clients(config, sink);
    if (config->tls)
        tls_warn_of_lists(config->tls, sink);
    return config;
}

void config_free(struct service_config *config)
{
    if (!config)
        return;
    tls_context_release(config->tls);
    issuer_free(config->issuer);
    malware_list_close(&config->malware);
    address_set_free(&config->balancers);
    table_free(&config->names);
    client_policy_free_all(config->loaded_policies);
    policy_free(config->policy);
    arena_free(&config->arena);
    free(config);
}

const struct client *config_client(const struct service_config *config, const char *name)
{
    return name ? table_find(&config->names, name, strlen(name)) : NULL;
}

static bool matches_source(const struct client *client, const struct address *source)
{
    for (size_t i = 0; i < client->source_count; i++)
        if (address_range_has(&client->sources[i], source))
            return true;
    return !client->source_count;
}

uint64_t config_connections_from(const struct service_config *config, const struct address *source)
{
    uint64_t total = 0, most = config->quota.connections;
    for (size_t i = 0; i < config->client_count && total < most; i++) {
        const struct client *client = &config->clients[i];
        if (matches_source(client, source))
            total += client->quota.connections ? client->quota.connections : most;
    }
    return total < most ? total : most;
}

static bool matches_certificate(const struct client *client, const struct strvec *certificate)
{
    for (size_t i = 0; i < client->certificate_names.count; i++)
        if (strvec_has(certificate, client->certificate_names.items[i].text))
            return true;
    return !client->certificate_names.count;
}

/* Whether every source range of `later` lies within a range of `first`. */
static bool covers_sources(const struct client *first, const struct client *later)
{
    for (size_t i = 0; first->source_count && i < later->source_count; i++) {
        const struct address_range *inner = &later->sources[i];
        bool within = false;
        for (size_t j = 0; !within && j < first->source_count; j++)
            within = first->sources[j].prefix <= inner->prefix &&
                     address_range_has(&first->sources[j], &inner->first);
        if (!within)
            return false;
    }
    return !first->source_count || later->source_count;
}

static bool covers_names(const struct client *first, const struct client *later)
{
    const struct rule_list *outer = &first->certificate_names, *inner = &later->certificate_names;
    for (size_t i = 0; outer->count && i < inner->count; i++) {
        bool listed = false;
        for (size_t j = 0; !listed && j < outer->count; j++)
            listed = text_equal(outer->items[j].text, inner->items[i].text);
        if (!listed)
            return false;
    }
    return !outer->count || inner->count;
}

const struct client *config_shadowing_client(const struct service_config *config,
                                             const struct client *client)
{
    for (const struct client *first = config->clients; !client->password_hash && first < client;
         first++)
        if (!first->password_hash && covers_sources(first, client) && covers_names(first, client))
            return first;
    return NULL;
}

const struct client *config_identify(const struct service_config *config,
                                     const struct address *source, const char *user,
                                     const struct strvec *certificate)
{
    const struct client *named = config_client(config, user);
    if (named && named->password_hash)
        return matches_source(named, source) && matches_certificate(named, certificate) ? named
                                                                                        : NULL;
    for (size_t i = 0; i < config->client_count; i++) {
        const struct client *client = &config->clients[i];
        if (!client->password_hash && matches_source(client, source) &&
            matches_certificate(client, certificate))
            return client;
    }
    return NULL;
}
