#include "policy/load/layer.h"

#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/field_valid.h"
#include "policy/load/key_hint.h"
#include "policy/load/rule_list.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define NOTE(layer, list, at, ...)                                                                 \
    (rule_list_note(&(layer)->policy->list, &(layer)->policy->arena, at, __VA_ARGS__) ||           \
     fail_memory((layer)->error))

typedef bool member_action(const struct layer *layer, const struct field *field,
                           const struct jsonc_node *node);

static struct origin origin_at(const struct layer *layer, struct jsonc_position at)
{
    return (struct origin){layer->origin.file, at.line, at.column, layer->origin.managed};
}

static void *slot_of(const struct layer *layer, const struct field *field)
{
    return layer->client ? field_slot(field, layer->client) : field_slot(field, layer->policy);
}

/* Says where, and in which field, the error that is already set lies. */
static bool refuse(const struct layer *layer, const struct field *field,
                   const struct jsonc_node *node)
{
    error_prefix(layer->error, "%s", field->name);
    return jsonc_fail_at(layer->document, node->at, layer->error);
}

static bool has_type(const struct layer *layer, const struct field *field,
                     const struct jsonc_node *node, enum jsonc_type type)
{
    if (node->type == type)
        return true;
    const char *remedy = "";
    if (node->type == JSONC_STRING && type == JSONC_ARRAY)
        remedy = "; put it in [ ]";
    else if (node->type == JSONC_STRING && type != JSONC_OBJECT)
        remedy = type == JSONC_BOOLEAN ? "; write true or false without quotes"
                                       : "; write digits without quotes";
    else if (node->text && type == JSONC_STRING)
        remedy = "; put it in double quotes";
    error_set(layer->error, "expected %s, not %s%s", jsonc_type_name(type),
              jsonc_type_name(node->type), remedy);
    return refuse(layer, field, node);
}

static bool add_entry(struct policy *policy, const struct field *field, struct rule_list *list,
                      struct rule rule, struct error *error)
{
    uint64_t number;
    char decimal[24];
    if (field->type == FIELD_NUMBERS) {
        if (!field_accept_number(field, rule.text, &number, error))
            return false;
        text_format(decimal, sizeof decimal, "%" PRIu64, number);
        rule.text = decimal;
    }
    rule.text = field_accept_text(field, rule.text, &policy->arena, error);
    return rule.text && (rule_list_add(list, &policy->arena, rule) || fail_memory(error));
}

/* A path that names nothing is no error, so a deny of one would fail without a word. */
static bool warn_doubtful(const struct layer *layer, const struct field *field, struct rule rule)
{
    bool is_agent = text_equal(field->name, "network.allowUnixSockets") &&
                    text_equal(rule.text, "$SSH_AUTH_SOCK");
    const char *doubt =
        field->valid == fs_pattern_valid && !is_agent ? path_doubt(rule.text) : NULL;
    return !doubt || NOTE(layer, warnings, rule.origin, "%s \"%.300s\" is taken as it stands; %s",
                          field->name, rule.text, doubt);
}

static bool read_entry(const struct layer *layer, const struct field *field,
                       const struct jsonc_node *node, struct rule_list *list)
{
    AUTO_BUFFER struct buffer pair = {0};
    if (!has_type(layer, field, node, field->type == FIELD_NUMBERS ? JSONC_NUMBER : JSONC_STRING))
        return false;
    if (node->key && strchr(node->key, '=')) {
        error_set(layer->error, "\"%.100s\" is not a variable's name", node->key);
        return refuse(layer, field, node);
    }
    if (node->key)
        buffer_printf(&pair, "%s=%s", node->key, node->text);
    if (pair.failed)
        return fail_memory(layer->error);
    struct rule rule = {node->key ? pair.data : node->text, origin_at(layer, node->key_at)};
    return add_entry(layer->policy, field, list, rule, layer->error)
               ? warn_doubtful(layer, field, rule)
               : refuse(layer, field, node);
}

static bool read_list(const struct layer *layer, const struct field *field,
                      const struct jsonc_node *node, struct rule_list *list)
{
    if (!has_type(layer, field, node, field->type == FIELD_VARIABLES ? JSONC_OBJECT : JSONC_ARRAY))
        return false;
    for (const struct jsonc_node *entry = node->first; entry; entry = entry->next)
        if (!read_entry(layer, field, entry, list))
            return false;
    return true;
}

static bool set_toggle(const struct layer *layer, const struct field *field,
                       const struct jsonc_node *node)
{
    struct toggle *toggle = field_slot(field, layer->policy);
    struct origin origin = origin_at(layer, node->at);
    if (!has_type(layer, field, node, JSONC_BOOLEAN))
        return false;
    bool final = origin.managed && field->managed == MANAGED_OFF;
    if (field->type == FIELD_SWITCH && toggle->on && !jsonc_is_true(node) && !final)
        return NOTE(layer, idle, origin,
                    "%s stays on, since %s turns it on; to turn it off, name it under \"remove\"",
                    field->name, toggle->origin.file);
    *toggle = (struct toggle){jsonc_is_true(node), true, origin};
    return true;
}

/* Of a string or a number. */
static bool set_scalar(struct policy *policy, const struct field *field, void *slot,
                       struct rule given, struct error *error)
{
    if (!*given.text && (field->traits & TRAIT_CLIENT))
        return fail(error, "it is empty; give it a value, or delete it");
    if (!*given.text) {
        if (field->traits & TRAIT_EMPTY_SET)
            *(struct rule *)slot = (struct rule){0};
        return true;
    }
    if (field->type == FIELD_TEXT) {
        given.text = field_accept_text(field, given.text, &policy->arena, error);
        *(struct rule *)slot = given;
        return given.text != NULL;
    }
    struct amount amount = {.origin = given.origin};
    if (!field_accept_number(field, given.text, &amount.value, error))
        return false;
    if (amount.value)
        *(struct amount *)slot = amount;
    return true;
}

static bool is_directive(const char *key)
{
    return strcasecmp(key, "extends") == 0 || strcasecmp(key, "remove") == 0;
}

static bool warn_unknown(const struct layer *layer, const struct field *section,
                         const struct jsonc_node *member)
{
    AUTO_BUFFER struct buffer hint = {0};
    if (layer->client || layer->policy->warnings.count < RULE_MAX_NOTES)
        key_hint(section, member->key, &hint);
    /* A misspelt credential would let anyone in. */
    if (layer->client) {
        error_set(layer->error, "unknown key \"%.100s\" in a client%s", member->key,
                  buffer_text(&hint));
        return jsonc_fail_at(layer->document, member->key_at, layer->error);
    }
    return NOTE(layer, warnings, origin_at(layer, member->key_at),
                "unknown key \"%s%s%.100s\" is ignored%s", section ? section->name : "",
                section ? "." : "", member->key, buffer_text(&hint));
}

/* The parser has refused exact duplicates; these differ in letter case. */
static bool is_first_spelling(const struct layer *layer, const struct jsonc_node *object,
                              const struct jsonc_node *member)
{
    const struct jsonc_node *first = jsonc_member_any_case(object, member->key);
    if (first == member)
        return true;
    error_set(layer->error, "duplicate key \"%s\", after \"%s\"; merge the two into one",
              member->key, first->key);
    return jsonc_fail_at(layer->document, member->key_at, layer->error);
}

static bool each_member(const struct layer *layer, const struct field *section,
                        const struct jsonc_node *object, member_action *action)
{
    if (section && !has_type(layer, section, object, JSONC_OBJECT))
        return false;
    bool top = object == layer->document->root;
    for (const struct jsonc_node *member = object->first; member; member = member->next) {
        const struct field *field = field_in_section(section, member->key);
        bool done = true;
        if (field || (top && is_directive(member->key)))
            done = is_first_spelling(layer, object, member);
        else if (!text_equal(member->key, "$schema"))
            done = warn_unknown(layer, section, member);
        if (done && field && member->type != JSONC_NULL)
            done = field->type == FIELD_SECTION ? each_member(layer, field, member, action)
                                                : action(layer, field, member);
        if (!done)
            return false;
    }
    return true;
}

static member_action set_member;

static bool add_client(const struct layer *layer, const struct policy_client *client)
{
    struct policy_proxy *proxy = &layer->policy->proxy;
    size_t at = 0;
    if (!client->name.text)
        return fail(layer->error, "this client has no \"name\"");
    while (at < proxy->client_count && !text_equal(proxy->clients[at].name.text, client->name.text))
        at++;
    if (at < proxy->client_count && proxy->clients[at].name.origin.file == layer->origin.file)
        return fail(layer->error, "two clients are named \"%s\"", client->name.text);
    if (at == POLICY_MAX_CLIENTS)
        return fail(layer->error, "this passes the limit of %d clients", POLICY_MAX_CLIENTS);
    if (at == proxy->client_count) {
        struct policy_client *clients =
            arena_grow(&layer->policy->arena, proxy->clients, at, sizeof *client);
        if (!clients)
            return fail_memory(layer->error);
        proxy->clients = clients;
        proxy->client_count++;
    }
    proxy->clients[at] = *client;
    return true;
}

static bool read_clients(const struct layer *layer, const struct field *field,
                         const struct jsonc_node *list)
{
    if (!has_type(layer, field, list, JSONC_ARRAY))
        return false;
    for (const struct jsonc_node *node = list->first; node; node = node->next) {
        struct policy_client client = {0};
        struct layer inner = *layer;
        inner.client = &client;
        if (!each_member(&inner, field, node, set_member))
            return false;
        if (!add_client(layer, &client))
            return refuse(layer, field, node);
    }
    return true;
}

static bool set_member(const struct layer *layer, const struct field *field,
                       const struct jsonc_node *node)
{
    if (field->type == FIELD_CLIENTS)
        return read_clients(layer, field, node);
    if (field_is_list(field))
        return read_list(layer, field, node, slot_of(layer, field));
    if (field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE)
        return set_toggle(layer, field, node);
    bool number =
        field->type == FIELD_NUMBER || (field->type == FIELD_SIZE && node->type == JSONC_NUMBER);
    if (!has_type(layer, field, node, number ? JSONC_NUMBER : JSONC_STRING))
        return false;
    struct rule given = {node->text, origin_at(layer, node->at)};
    return set_scalar(layer->policy, field, slot_of(layer, field), given, layer->error) ||
           refuse(layer, field, node);
}

/* A removal that misses leaves a grant in force that its author believes gone, so it warns. */
static bool warn_unremoved(const struct layer *layer, const struct field *field,
                           const struct rule_list *unwanted)
{
    AUTO_RULE_SET struct rule_set inherited = {0};
    AUTO_RULE_SET struct rule_set managed = {0};
    bool binds = layer->managed && field->managed != MANAGED_IGNORED;
    if (!rule_set_init(&inherited, field, field_value(field, layer->policy)) ||
        !rule_set_init(&managed, field,
                       binds ? field_value(field, layer->managed) : &(struct rule_list){0}))
        return fail_memory(layer->error);
    for (size_t i = 0; i < unwanted->count; i++) {
        const struct rule *rule = &unwanted->items[i];
        const char *why = NULL;
        if (rule_set_find(&managed, rule->text))
            why = "the managed policy holds it";
        else if (!rule_set_find(&inherited, rule->text))
            why = "no inherited entry is spelled so; see `picket config show`";
        if (why && !NOTE(layer, warnings, rule->origin, "\"%.300s\" is not removed from %s: %s",
                         rule->text, field->name, why))
            return false;
    }
    return true;
}

/* Where a removal from this list is remembered, if it uncovers something; otherwise NULL. */
static struct rule_list *uncovered_by(struct policy *policy, const struct rule_list *list)
{
    if (list == &policy->filesystem.deny_read)
        return &policy->unhidden;
    if (list == &policy->env.allow)
        return &policy->unlisted_variables;
    return list == &policy->env.deny ? &policy->unhidden_variables : NULL;
}

static bool remove_entries(const struct layer *layer, const struct field *field,
                           const struct jsonc_node *node)
{
    AUTO_RULE_SET struct rule_set set = {0};
    struct rule_list unwanted = {0};
    if (!read_list(layer, field, node, &unwanted) || !warn_unremoved(layer, field, &unwanted))
        return false;
    struct rule_list *uncovered = uncovered_by(layer->policy, field_slot(field, layer->policy));
    if (uncovered && !rule_list_append(uncovered, &layer->policy->arena, &unwanted))
        return fail_memory(layer->error);
    if (!rule_set_init(&set, field, &unwanted))
        return fail_memory(layer->error);
    rule_list_filter(field_slot(field, layer->policy), &set, false);
    return true;
}

static bool remove_member(const struct layer *layer, const struct field *field,
                          const struct jsonc_node *node)
{
    if (field_is_list(field))
        return remove_entries(layer, field, node);
    if (field->type != FIELD_SWITCH) {
        error_set(
            layer->error,
            "only entries of plain lists, and switches, can be removed; set another value instead");
        return refuse(layer, field, node);
    }
    if (!has_type(layer, field, node, JSONC_BOOLEAN))
        return false;
    if (jsonc_is_true(node))
        *(struct toggle *)field_slot(field, layer->policy) = (struct toggle){0};
    return true;
}

bool layer_apply(const struct layer *layer)
{
    const struct jsonc_node *root = layer->document->root;
    const struct jsonc_node *remove = jsonc_member_any_case(root, "remove");
    if (!root)
        return true;
    if (root->type != JSONC_OBJECT) {
        error_set(layer->error, "a policy is an object in { }, not %s",
                  jsonc_type_name(root->type));
        return jsonc_fail_at(layer->document, root->at, layer->error);
    }
    if (remove && remove->type != JSONC_NULL &&
        !(has_type(layer, &(struct field){.name = "remove"}, remove, JSONC_OBJECT) &&
          each_member(layer, NULL, remove, remove_member)))
        return false;
    return each_member(layer, NULL, root, set_member);
}

bool layer_grant(struct policy *policy, const struct policy_grant *grant, struct error *error)
{
    const struct field *field = field_find(grant->field);
    struct rule rule = {grant->value, {.file = arena_text(&policy->arena, grant->flag)}};
    if (!field || field_has_members(field) || (field->traits & TRAIT_CLIENT))
        return fail(error, "%s: a policy has no field %s", grant->flag, grant->field);
    if (!rule.origin.file)
        return fail_memory(error);
    if (!*rule.text)
        return fail(error, "%s needs a value", grant->flag);
    void *slot = field_slot(field, policy);
    if (field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE) {
        *(struct toggle *)slot = (struct toggle){text_equal(rule.text, "true"), true, rule.origin};
        return true;
    }
    return (field_is_list(field) ? add_entry(policy, field, slot, rule, error)
                                 : set_scalar(policy, field, slot, rule, error)) ||
           fail_within(error, "%s", grant->flag);
}
