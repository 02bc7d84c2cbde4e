#include "proxy/dial/parents.h"

#include "base/base64.h"
#include "base/text.h"
#include "policy/net/address_range.h"
#include <string.h>

static bool set_label_and_authorization(struct parent *parent, struct error *error)
{
    AUTO_BUFFER struct buffer pair = {0};
    AUTO_BUFFER struct buffer value = {0};
    endpoint_format(&parent->url.endpoint, parent->label);
    if (!parent->url.user[0] && !parent->url.password[0])
        return true;
    buffer_printf(&pair, "%s:%s", parent->url.user, parent->url.password);
    buffer_add_text(&value, "Basic ");
    base64_encode(&value, pair.data, pair.size);
    parent->authorization = buffer_take(&value);
    return (parent->authorization && !pair.failed) || fail_memory(error);
}

static bool from_policy(struct parent **slot, const char *field, const struct rule *rule,
                        const struct context *context, struct error *error)
{
    if (!proxy_url_is_set(rule->text))
        return true;
    struct parent *parent = *slot = calloc(1, sizeof *parent);
    if (!parent)
        return fail_memory(error);
    parent->setting = field;
    parent->origin = rule->origin;
    if (proxy_url_parse(&parent->url, rule->text, context, error))
        return set_label_and_authorization(parent, error);
    AUTO_BUFFER struct buffer where = {0};
    origin_describe(&rule->origin, &where);
    return fail_within(error, "%s: %s", buffer_text(&where), field);
}

/* A malformed variable makes only the connections that would use it fail. An error here would stop
 * commands that need no network, and ignoring it would send traffic around the proxy. */
static bool from_variables(struct parent **slot, const char *lower, const char *upper,
                           const struct context *context, struct error *error)
{
    const char *const names[] = {lower, upper, "all_proxy", "ALL_PROXY"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = context_variable(context, names[i]);
        if (!value)
            continue;
        struct parent *parent = *slot = calloc(1, sizeof *parent);
        if (!parent)
            return fail_memory(error);
        parent->setting = names[i];
        if (proxy_url_parse(&parent->url, value, context, error))
            return set_label_and_authorization(parent, error);
        parent->fault = strdup(error->text);
        return parent->fault || fail_memory(error);
    }
    return true;
}

bool parents_upstream_wanted(const struct policy_network *network)
{
    return text_equal(network->default_action.text, "proxy");
}

/* A proxy looks names up itself, and so would get around a rule on addresses. */
static bool check_always(const struct parents *parents, const struct policy_network *network,
                         struct error *error)
{
    for (size_t i = 0; network->always_addresses && i < PARENT_ROLES; i++) {
        const struct parent *parent = parents->roles[i];
        if (parent && !parent->origin.managed &&
            (i != PARENT_UPSTREAM || parents_upstream_wanted(network)))
            return fail(error,
                        "the proxy in %s would lift the address rules of \"always\" in %s, since "
                        "it looks names up itself; unset it, or name it there",
                        parent->setting, network->always_addresses);
    }
    return true;
}

bool parents_load_upstream(struct parents *parents, const struct policy_network *network,
                           const struct context *context, struct error *error)
{
    struct parent **slot = &parents->roles[PARENT_UPSTREAM];
    return (*slot || !parents_upstream_wanted(network) ||
            from_policy(slot, "network.upstreamProxy", &network->upstream_proxy, context, error)) &&
           check_always(parents, network, error);
}

static bool load_parents(struct parents *parents, const struct policy_network *network,
                         const struct context *context, struct error *error)
{
    if (network->parent_proxy.text && network->parent_proxy.text[0])
        return from_policy(&parents->roles[PARENT_FIXED], "network.parentProxy",
                           &network->parent_proxy, context, error);
    parents->no_proxy = context_variable(context, "no_proxy");
    if (!parents->no_proxy)
        parents->no_proxy = context_variable(context, "NO_PROXY");
    return from_variables(&parents->roles[PARENT_SECURE], "https_proxy", "HTTPS_PROXY", context,
                          error) &&
           from_variables(&parents->roles[PARENT_PLAIN], "http_proxy", "HTTP_PROXY", context,
                          error);
}

bool parents_load(struct parents *parents, const struct policy_network *network,
                  const struct context *context, struct error *error)
{
    return load_parents(parents, network, context, error) &&
           parents_load_upstream(parents, network, context, error);
}

static void free_parent(struct parent **slot)
{
    if (!*slot)
        return;
    free((*slot)->authorization);
    free((*slot)->fault);
    free(*slot);
    *slot = NULL;
}

void parents_free(struct parents *parents)
{
    for (size_t i = 0; i < PARENT_ROLES; i++)
        free_parent(&parents->roles[i]);
}

static bool points_at(const struct parent *parent, const struct address *address, uint16_t port)
{
    if (!parent || parent->fault || parent->url.endpoint.port != port)
        return false;
    const struct host *host = &parent->url.endpoint.host;
    if (host->is_address && address_equal(&host->address, address))
        return true;
    return host_is_loopback(host) && (address_classify(address) == CLASS_UNSPECIFIED ||
                                      (!host->is_address && address_is_loopback(address)));
}

void parents_drop_own(struct parents *parents, const struct address *address, uint16_t port)
{
    if (points_at(parents->roles[PARENT_SECURE], address, port))
        free_parent(&parents->roles[PARENT_SECURE]);
    if (points_at(parents->roles[PARENT_PLAIN], address, port))
        free_parent(&parents->roles[PARENT_PLAIN]);
}

static bool entry_matches(const char *entry, const struct endpoint *target)
{
    struct error ignored;
    struct address_range range;
    struct endpoint named;
    if (text_equal(entry, "*"))
        return true;
    if (target->host.is_address && address_range_parse(&range, entry, &ignored))
        return address_range_has(&range, &target->host.address);
    entry += strspn(entry, "*.");
    if (!endpoint_parse(&named, entry, strlen(entry), target->port, &ignored) ||
        named.port != target->port)
        return false;
    if (host_equal(&named.host, &target->host))
        return true;
    const char *name = target->host.text;
    return !target->host.is_address && text_ends(name, named.host.text) &&
           name[strlen(name) - strlen(named.host.text) - 1] == '.';
}

bool no_proxy_matches(const char *list, const struct endpoint *target)
{
    static const char separators[] = ", \t\r\n";
    for (size_t length; *(list += strspn(list, separators)); list += length) {
        char entry[ENDPOINT_TEXT_SIZE + 2];
        length = strcspn(list, separators);
        if (length < sizeof entry && text_format(entry, sizeof entry, "%.*s", (int)length, list) &&
            entry_matches(entry, target))
            return true;
    }
    return false;
}

const struct parent *parents_choose(const struct parents *parents,
                                    const struct dial_request *request)
{
    const struct endpoint *target = &request->target;
    if (request->upstream)
        return parents->roles[PARENT_UPSTREAM];
    if (host_is_loopback(&target->host))
        return NULL; /* the parent would connect to its own loopback */
    if (parents->roles[PARENT_FIXED])
        return parents->roles[PARENT_FIXED];
    bool plain = request->plain_http || (target->port == 80 && parents->roles[PARENT_PLAIN]);
    const struct parent *parent =
        plain ? parents->roles[PARENT_PLAIN] : parents->roles[PARENT_SECURE];
    if (parent && parents->no_proxy && no_proxy_matches(parents->no_proxy, target))
        return NULL;
    return parent;
}
