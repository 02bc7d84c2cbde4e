#include "policy/live_rules.h"

#include "base/text.h"
#include "policy/core/field_codec.h"
#include "policy/core/secret.h"
#include "policy/load/field_parse.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"
#include <string.h>

static const char grant_origin[] = "picket allow";

static const char *const live_fields[] = {
    "network.allowedDomains",  "network.deniedDomains",           "network.allowedAddresses",
    "network.deniedAddresses", "network.allowLocalOutboundPorts", "network.allowLocalOutbound",
    "network.allowedRequests", "network.deniedRequests",          "packages.except",
};

/* Sections and fields that have no say in where a connection may go, or in what it may carry. */
static const char *const unrelated[] = {
    "filesystem.",        "command.", "env.",   "limits.",
    "devices.",           "macos.",   "audit.", "network.allowUnixSockets",
    "network.exposePorts"};

bool field_is_live(const struct field *field)
{
    for (size_t i = 0; i < COUNT_OF(live_fields); i++)
        if (text_equal(field->name, live_fields[i]))
            return true;
    return false;
}

/* The round trip through bytes is a deep copy. */
static bool copy_live_fields(struct live_rules *rules, const struct policy *newer)
{
    FIELD_EACH (field)
        if (field_is_live(field))
            field_encode(field, field_value(field, newer), &rules->bytes);
    buffer_add_u8(&rules->bytes, newer->network.managed_addresses);
    buffer_add_string(&rules->bytes, newer->network.always_addresses);
    struct cursor in = cursor_over(rules->bytes.data, rules->bytes.size);
    FIELD_EACH (field) {
        if (!field_is_live(field))
            continue;
        if (field_is_list(field))
            *(struct rule_list *)field_slot(field, &rules->policy) = (struct rule_list){0};
        field_decode(field, &rules->policy, &rules->policy.arena, &in);
    }
    rules->policy.network.managed_addresses = cursor_u8(&in);
    rules->policy.network.always_addresses = cursor_string(&in);
    return !rules->bytes.failed && !in.failed;
}

struct live_rules *live_rules_new(const struct ruleset *first, const struct policy *newer,
                                  struct error *error)
{
    struct live_rules *rules = allocate(sizeof *rules, error);
    if (!rules)
        return NULL;
    rules->first = first;
    rules->policy = *first->policy;
    rules->policy.arena = (struct arena){0};
    rules->ruleset = *first;
    rules->ruleset.policy = &rules->policy;
    rules->ruleset.network = NULL;
    if (copy_live_fields(rules, newer))
        return rules;
    live_rules_free(rules);
    error_set(error, "out of memory");
    return NULL;
}

/* A decoded list has no spare room, so the first entry that is added goes into a copy of it. */
bool live_rules_add(struct live_rules *rules, const struct field *field, const char *entry,
                    struct error *error)
{
    struct arena *arena = &rules->policy.arena;
    struct rule_list *list = field_slot(field, &rules->policy), longer = {0};
    const struct rule rule = {field_accept_text(field, entry, arena, error), {grant_origin}};
    if (!rule.text)
        return false;
    if (rule_list_has(list, rule.text))
        return true;
    if (list->count && list->items[list->count - 1].origin.file == rule.origin.file)
        longer = *list;
    else if (!rule_list_append(&longer, arena, list))
        return fail_memory(error);
    if (!rule_list_add(&longer, arena, rule))
        return fail_memory(error);
    *list = longer;
    return true;
}

bool live_rules_compile(struct live_rules *rules, struct error *error)
{
    rules->ruleset.network = net_rules_build(&rules->policy, NET_FOR_SANDBOX, error);
    return rules->ruleset.network &&
           (net_rules_mode(rules->ruleset.network) == net_rules_mode(rules->first->network) ||
            fail(error, "the new rules need another network.mode"));
}

void live_rules_free(struct live_rules *rules)
{
    if (!rules)
        return;
    if (rules->ruleset.network)
        net_rules_free(rules->ruleset.network);
    arena_free(&rules->policy.arena);
    buffer_free(&rules->bytes);
    free(rules);
}

static bool has_same_value(const struct field *field, const struct policy *one,
                           const struct policy *other)
{
    const void *first = field_value(field, one), *second = field_value(field, other);
    struct rule a, b;
    if (field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE)
        return ((const struct opt_bool *)first)->on == ((const struct opt_bool *)second)->on &&
               field_is_empty(field, one) == field_is_empty(field, other);
    if (field->type == FIELD_NUMBER || field->type == FIELD_SIZE)
        return ((const struct opt_u64 *)first)->value == ((const struct opt_u64 *)second)->value;
    for (size_t i = 0;; i++) {
        bool more = field_entry(field, one, i, &a);
        if (more != field_entry(field, other, i, &b) || (more && !text_equal(a.text, b.text)))
            return false;
        if (!more)
            return true;
    }
}

static bool have_same_secrets(const struct policy *one, const struct policy *other)
{
    bool same = one->secrets.count == other->secrets.count;
    for (size_t i = 0; same && i < one->secrets.count; i++) {
        const struct policy_secret *a = &one->secrets.items[i], *b = &other->secrets.items[i];
        same = text_equal(a->name.text, b->name.text) && policy_secrets_equal(a, b);
    }
    return same;
}

static bool is_unrelated(const struct field *field)
{
    bool listed = !strchr(field->name, '.');
    for (size_t i = 0; i < COUNT_OF(unrelated); i++)
        listed |= text_starts(field->name, unrelated[i]);
    return listed;
}

bool live_rules_compare(const struct policy *first, const struct policy *newer,
                        struct buffer *names)
{
    bool separable = have_same_secrets(first, newer);
    if (!separable)
        buffer_add_text(names, "secrets");
    FIELD_EACH (field) {
        if (field_has_members(field) || field->traits & TRAIT_NESTED || field_is_live(field) ||
            has_same_value(field, first, newer))
            continue;
        buffer_printf(names, "%s%s", names->size ? ", " : "", field->name);
        separable &= is_unrelated(field);
    }
    return separable;
}

static bool has_entries_of(const struct field *field, const struct policy *one,
                           const struct policy *other)
{
    AUTO_RULE_SET struct rule_set set = {0};
    const struct rule_list *wanted = field_value(field, other);
    bool has = rule_set_init(&set, field, field_value(field, one));
    for (size_t i = 0; has && i < wanted->count; i++)
        has = rule_set_find(&set, wanted->items[i].text);
    return has;
}

bool live_rules_same(const struct policy *one, const struct policy *other)
{
    FIELD_EACH (field) {
        if (!field_is_live(field) || has_same_value(field, one, other))
            continue;
        if (!field_is_list(field) || !has_entries_of(field, one, other) ||
            !has_entries_of(field, other, one))
            return false;
    }
    return true;
}
