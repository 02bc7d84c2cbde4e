#include "proxy/service/client_policy.h"

#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/load/rule_list.h"
#include "policy/packages/package.h"

/* The lists of hosts and addresses to deny. The top-level policy's bind every client. */
static bool is_deny_list(const struct field *field)
{
    return field->managed == MANAGED_DENIES && field->scope == SCOPE_ANY &&
           field_section(field)->scope == SCOPE_ANY;
}

/* A managed list of countries narrows the others where any other would widen them. The service's
 * own list lies within the managed one already. */
static bool narrow_countries(struct client_policy *entry, const struct rule_list *limit)
{
    const struct rule_list *own = &entry->own->network.allowed_countries;
    struct rule_list both = {0};
    if (!limit->count)
        return true;
    if (!rule_list_append(&both, &entry->arena, limit))
        return false;
    for (size_t i = 0; i < both.count; i++)
        both.items[i].origin.managed = true;
    for (size_t i = 0; i < own->count; i++)
        if (!own->items[i].origin.managed && !rule_list_add(&both, &entry->arena, own->items[i]))
            return false;
    entry->merged.network.allowed_countries = both;
    return true;
}

/* The top-level policy's rules on packages bind every client, and so only its own exceptions may
 * lift them. Its registries keep their hosts to themselves, as managed ones do. */
static bool merge_packages(struct client_policy *entry, const struct policy_packages *top)
{
    struct policy_packages *merged = &entry->merged.packages;
    struct rule_list registries = {0};
    if (top->read_only.on)
        merged->read_only = top->read_only;
    if (top->block_malware.on)
        merged->block_malware = top->block_malware;
    if (package_age_of(top->minimum_age.text) > package_age_of(merged->minimum_age.text))
        merged->minimum_age = top->minimum_age;
    if (top->block_malware.on || package_age_of(top->minimum_age.text))
        merged->except = top->except;
    if (!rule_list_append(&registries, &entry->arena, &top->registries))
        return false;
    for (size_t i = 0; i < registries.count; i++)
        registries.items[i].origin.managed = true;
    if (!rule_list_append(&registries, &entry->arena, &merged->registries))
        return false;
    merged->registries = registries;
    return true;
}

/* In report-only mode, the settings that still bind are the managed ones. */
static void keep_managed_settings(struct policy_packages *packages)
{
    packages->read_only.on &= packages->read_only.origin.managed;
    packages->block_malware.on &= packages->block_malware.origin.managed;
    if (!packages->minimum_age.origin.managed)
        packages->minimum_age = (struct rule){0};
}

/* The way out is the service's, whatever a policy that also serves sandboxes says of it. */
static bool merge(struct client_policy *entry, const struct policy *top)
{
    struct policy_network *network = &entry->merged.network;
    entry->merged = *entry->own;
    network->geoip_databases = top->network.geoip_databases;
    network->parent_proxy = top->network.parent_proxy;
    network->upstream_proxy = top->network.upstream_proxy;
    if (!network->sni.text || text_equal(network->sni.text, "off") ||
        text_equal(top->network.sni.text, "strict"))
        network->sni = top->network.sni;
    FIELD_EACH (field) {
        struct rule_list both = {0};
        if (!is_deny_list(field))
            continue;
        if (!rule_list_append(&both, &entry->arena, field_value(field, top)) ||
            !rule_list_append(&both, &entry->arena, field_value(field, entry->own)))
            return false;
        *(struct rule_list *)field_slot(field, &entry->merged) = both;
    }
    return merge_packages(entry, &top->packages) &&
           narrow_countries(entry, &top->network.allowed_countries);
}

static bool load(struct client_policy *entry, const struct policy *top, const char *name,
                 const struct context *context, struct error *error)
{
    entry->merged = *top;
    if (name) {
        bool is_file = *name == '/';
        const struct policy_request request = {is_file ? name : NULL, is_file ? NULL : name};
        entry->own = policy_load(&request, context, error);
        if (!entry->own)
            return false;
        entry->name = arena_text(&entry->arena, name);
        if (!entry->name || !merge(entry, top))
            return fail_memory(error);
    }
    entry->network = net_rules_build(&entry->merged, NET_FOR_SERVICE, error);
    entry->ssh = entry->network ? ssh_rules_build(&entry->merged, error) : NULL;
    return entry->ssh != NULL;
}

struct client_policy *client_policy_get(struct client_policy **list, const struct policy *top,
                                        const struct rule *name, const struct context *context,
                                        struct error *error)
{
    char path[PATH_MAX];
    const char *key = name->text;
    if (rule_names_file(name)) {
        if (!rule_path(name, context, path, error))
            return NULL;
        key = path;
    }
    for (struct client_policy *entry = *list; entry; entry = entry->next)
        if (text_equal(entry->name, key))
            return entry;
    struct client_policy *entry = allocate(sizeof *entry, error);
    if (!entry)
        return NULL;
    entry->next = *list;
    *list = entry;
    return load(entry, top, key, context, error) ? entry : NULL;
}

bool client_policy_make_binding(struct client_policy *entry, const struct policy *top,
                                struct error *error)
{
    struct rule_list allowed = {0};
    if (entry->binding)
        return true;
    entry->lenient = entry->merged;
    keep_managed_settings(&entry->lenient.packages);
    FIELD_EACH (field)
        if (is_deny_list(field))
            *(struct rule_list *)field_slot(field, &entry->lenient) =
                *(const struct rule_list *)field_value(field, top);
    if (!rule_list_append(&allowed, &entry->arena, &entry->merged.network.allowed_domains) ||
        !rule_list_add(&allowed, &entry->arena, (struct rule){.text = "*"}))
        return fail_memory(error);
    entry->lenient.network.allowed_domains = allowed;
    entry->lenient.network.allowed_requests = (struct rule_list){0};
    entry->lenient.network.sni = top->network.sni;
    entry->lenient.network.allowed_countries = top->network.allowed_countries;
    entry->binding = net_rules_build(&entry->lenient, NET_FOR_SERVICE, error);
    return entry->binding != NULL;
}

void client_policy_free_all(struct client_policy *list)
{
    for (struct client_policy *entry = list, *next; entry; entry = next) {
        next = entry->next;
        net_rules_free(entry->network);
        net_rules_free(entry->binding);
        ssh_rules_free(entry->ssh);
        secret_set_free(&entry->secrets);
        policy_free(entry->own);
        arena_free(&entry->arena);
        free(entry);
    }
}
