#include "policy/net/request_set.h"

#include "base/text.h"
#include "policy/net/request_path.h"
#include <string.h>

struct request_entry {
    struct request_entry *next;
    const struct rule *rule;
    const char *methods, *pattern;
    size_t methods_size;
    uint16_t port;
    bool deny;
};

/* The key of `*.a.test` is `.a.test`, and that of `*` is empty. */
struct request_host {
    struct table_key key;
    struct request_entry *first, *last;
};

/* The loopback's names and addresses are one host: which of them a client uses is an accident. */
static const char *host_key(const struct host *host)
{
    return host_is_loopback(host) ? "localhost" : host->text;
}

void request_set_free(struct request_set *set)
{
    table_free(&set->hosts);
    strvec_free(&set->names);
    arena_free(&set->arena);
}

static struct request_host *find_or_add_host(struct request_set *set,
                                             const struct domain_pattern *pattern)
{
    char key[HOST_TEXT_SIZE + 1];
    bool exact = pattern->reach == DOMAIN_EXACT;
    text_format(key, sizeof key, "%s%s", pattern->reach == DOMAIN_BELOW ? "." : "",
                exact ? host_key(&pattern->host) : pattern->host.text);
    if (exact && !text_equal(key, pattern->host.text) &&
        !strvec_has(&set->names, pattern->host.text))
        strvec_add(&set->names, pattern->host.text);
    struct request_host *host = table_find(&set->hosts, key, strlen(key));
    if (host)
        return host;
    strvec_printf(&set->names, "%s%s", exact ? "" : "*", key);
    if (text_equal(key, "localhost")) {
        static const char *const addresses[] = {"127.0.0.1", "::1"};
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            if (!strvec_has(&set->names, addresses[i]))
                strvec_add(&set->names, addresses[i]);
    }
    host = arena_alloc(&set->arena, 1, sizeof *host);
    if (!host)
        return NULL;
    host->key = (struct table_key){arena_text(&set->arena, key), strlen(key)};
    return host->key.bytes && table_add(&set->hosts, &host->key) ? host : NULL;
}

bool request_set_add(struct request_set *set, const struct request_rule *parsed,
                     const struct rule *rule, bool deny)
{
    char decoded[REQUEST_PATH_MAX_BYTES + 1];
    struct error ignored;
    struct request_host *host = find_or_add_host(set, &parsed->host);
    struct request_entry *entry = arena_alloc(&set->arena, 1, sizeof *entry);
    if (!host || !entry || !request_pattern_decode(parsed->path, decoded, &ignored))
        return false;
    *entry = (struct request_entry){.rule = rule,
                                    .methods = parsed->methods,
                                    .methods_size = parsed->methods_size,
                                    .pattern = arena_text(&set->arena, decoded),
                                    .port = parsed->host.port,
                                    .deny = deny};
    if (!entry->pattern || set->names.failed)
        return false;
    *(host->last ? &host->last->next : &host->first) = entry;
    host->last = entry;
    return true;
}

/* A walk over the entries that name a target, the most specific host first. */
struct request_walk {
    const struct request_set *set;
    uint16_t port;
    const char *key; /* the next to look up, or NULL */
    const struct request_entry *entry;
};

/* A host with allow rules is reached by those requests alone, but a deny leaves its SSH open. */
static bool covers_port(const struct request_entry *entry, uint16_t port)
{
    return entry->deny ? domain_port_covers_http(entry->port, port)
                       : !entry->port || entry->port == port;
}

static const struct request_entry *next_entry(struct request_walk *walk)
{
    for (;;) {
        const struct request_entry *entry = walk->entry;
        if (entry) {
            walk->entry = entry->next;
            if (covers_port(entry, walk->port))
                return entry;
            continue;
        }
        const char *key = walk->key;
        if (!key || !walk->set->hosts.count)
            return NULL;
        const struct request_host *host = table_find(&walk->set->hosts, key, strlen(key));
        walk->entry = host ? host->first : NULL;
        walk->key = *key ? key + 1 + strcspn(key + 1, ".") : NULL;
    }
}

static void note_deny_rule(const struct rule **best, const struct rule *rule)
{
    if (!*best || (rule->origin.managed && !(*best)->origin.managed))
        *best = rule;
}

struct request_naming request_set_naming(const struct request_set *set,
                                         const struct endpoint *target)
{
    struct request_walk walk = {set, target->port, host_key(&target->host)};
    struct request_naming naming = {0};
    for (const struct request_entry *entry; (entry = next_entry(&walk));) {
        if (entry->deny)
            note_deny_rule(&naming.deny, entry->rule);
        else if (!naming.allow)
            naming.allow = entry->rule;
    }
    return naming;
}

static struct verdict ambiguous_request(bool has_allows, const char *reason, const char *advice)
{
    return (struct verdict){.kind = KIND_URL,
                            .rule = has_allows ? ALLOWED_REQUESTS : DENIED_REQUESTS,
                            .reason = reason,
                            .advice = advice};
}

struct verdict request_set_check(const struct request_set *set, const struct endpoint *target,
                                 const struct request_line *line)
{
    static const struct verdict no_rule = {VERDICT_ALLOW, KIND_URL, DENIED_REQUESTS};
    char path[REQUEST_PATH_MAX_BYTES + 1];
    struct request_naming naming = request_set_naming(set, target);
    if (!naming.allow && !naming.deny)
        return no_rule;
    const char *problem = request_method_valid(line)
                              ? request_path_decode(line->path, line->path_size, path)
                              : "its method is not a name in capitals";
    if (problem)
        return ambiguous_request(naming.allow, problem,
                                 "servers differ on what such a request means, so a host with "
                                 "request rules never gets one");

    struct request_walk walk = {set, target->port, host_key(&target->host)};
    const struct rule *allow = NULL, *deny = NULL;
    for (const struct request_entry *entry; (entry = next_entry(&walk));) {
        if (entry->deny) {
            if (request_methods_deny(entry->methods, entry->methods_size, line) &&
                request_pattern_denies(entry->pattern, path))
                note_deny_rule(&deny, entry->rule);
        } else if (!allow && request_methods_allow(entry->methods, entry->methods_size, line) &&
                   request_pattern_allows(entry->pattern, path)) {
            allow = entry->rule;
        }
    }
    if (deny) {
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_URL, DENIED_REQUESTS, deny, GRANT_NONE);
        if (!verdict.advice)
            verdict.advice =
                "deny wins: delete that entry, or list it under \"remove\" if inherited";
        return verdict;
    }
    if (allow)
        return verdict_of_rule(VERDICT_ALLOW, KIND_URL, ALLOWED_REQUESTS, allow, GRANT_NONE);
    if (!naming.allow)
        return no_rule;
    if (request_path_has_encoded_slash(path))
        return ambiguous_request(
            true, "its path has an encoded slash, which no wildcard matches",
            "if the server expects it, write the %2F in a rule of " ALLOWED_REQUESTS);
    return (struct verdict){.kind = KIND_URL,
                            .rule = ALLOWED_REQUESTS,
                            .reason = "no rule allows this request",
                            .grant = GRANT_REQUEST};
}
