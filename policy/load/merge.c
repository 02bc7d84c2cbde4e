#include "policy/load/merge.h"

#include "base/text.h"
#include "policy/load/doubt.h"
#include "policy/load/field_parse.h"
#include "policy/load/keys.h"
#include "policy/load/rule_list.h"
#include "policy/load/secret_entry.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define NOTE(merge, list, at, ...)                                                                 \
    (rule_list_note(&(merge)->policy->list, &(merge)->policy->arena, at, __VA_ARGS__) ||           \
     fail_memory((merge)->error))

#define UNENFORCED(merge, at, ...)                                                                 \
    (rule_warn_unenforced((merge)->policy, at, __VA_ARGS__) || fail_memory((merge)->error))

typedef bool member_action(const struct merge *merge, const struct field *field,
                           const struct jsonc_node *node);

static struct origin origin_at(const struct merge *merge, struct jsonc_position at)
{
    return (struct origin){merge->origin.file, at.line, at.column, merge->origin.managed};
}

static void *slot_of(const struct merge *merge, const struct field *field)
{
    if (merge->secret)
        return field_slot(field, merge->secret);
    return merge->client ? field_slot(field, merge->client) : field_slot(field, merge->policy);
}

/* Adds the position and the field's name to the error that is already set. */
static bool fail_at_field(const struct merge *merge, const struct field *field,
                          const struct jsonc_node *node)
{
    error_prefix(merge->error, "%s", field->name);
    return jsonc_fail_at(merge->document, node->at, merge->error);
}

static bool has_type(const struct merge *merge, const struct field *field,
                     const struct jsonc_node *node, enum jsonc_type type)
{
    if (node->type == type)
        return true;
    const char *hint = "";
    if (node->type == JSONC_STRING && type == JSONC_ARRAY)
        hint = "; put it in [ ]";
    else if (node->type == JSONC_STRING && type != JSONC_OBJECT)
        hint = type == JSONC_BOOLEAN ? "; write true or false without quotes"
                                     : "; write digits without quotes";
    else if (node->text && type == JSONC_STRING)
        hint = "; put it in double quotes";
    error_set(merge->error, "expected %s, not %s%s", jsonc_type_name(type),
              jsonc_type_name(node->type), hint);
    return fail_at_field(merge, field, node);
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

/* An entry that matches nothing is not an error, so without this warning a mistyped deny would fail
 * silently. */
static bool warn_doubtful(const struct merge *merge, const struct field *field, struct rule rule)
{
    const char *doubt =
        origin_is_template(&rule.origin) ? NULL : doubt_about(field, rule.text, merge->context);
    if (doubt && field->managed == MANAGED_DENIES)
        return UNENFORCED(merge, rule.origin, "%s \"%.300s\" is taken literally; %s", field->name,
                          rule.text, doubt);
    if (doubt)
        return NOTE(merge, warnings, rule.origin, "%s \"%.300s\" is taken literally; %s",
                    field->name, rule.text, doubt);
    if (field->syntax == SYNTAX_COMMAND && field->managed == MANAGED_DENIES &&
        strstr(rule.text, "\u00a0"))
        return NOTE(merge, warnings, rule.origin,
                    "%s \"%.300s\" holds a no-break space, which is read as a space; type it again",
                    field->name, rule.text);
    return true;
}

static bool read_entry(const struct merge *merge, const struct field *field,
                       const struct jsonc_node *node, struct rule_list *list)
{
    AUTO_BUFFER struct buffer pair = {0};
    bool number = field->type == FIELD_NUMBERS ||
                  (field->syntax == SYNTAX_EXPOSED_PORT && node->type == JSONC_NUMBER);
    if (!has_type(merge, field, node, number ? JSONC_NUMBER : JSONC_STRING))
        return false;
    if (node->key && strchr(node->key, '=')) {
        error_set(merge->error, "\"%.100s\" is not a variable's name", node->key);
        return fail_at_field(merge, field, node);
    }
    if (node->key)
        buffer_printf(&pair, "%s=%s", node->key, node->text);
    if (pair.failed)
        return fail_memory(merge->error);
    struct rule rule = {node->key ? pair.data : node->text, origin_at(merge, node->key_at)};
    return add_entry(merge->policy, field, list, rule, merge->error)
               ? warn_doubtful(merge, field, rule)
               : fail_at_field(merge, field, node);
}

static bool read_refs(const struct merge *merge, const struct field *field,
                      const struct jsonc_node *repository, struct rule_list *list)
{
    if (!has_type(merge, field, repository, JSONC_ARRAY))
        return false;
    if (!repository->first) {
        error_set(merge->error, "list at least one ref, or move the repository to git.fetch");
        return fail_at_field(merge, field, repository);
    }
    for (const struct jsonc_node *ref = repository->first; ref; ref = ref->next) {
        AUTO_BUFFER struct buffer pair = {0};
        if (!has_type(merge, field, ref, JSONC_STRING))
            return false;
        if (strchr(ref->text, ' ')) {
            error_set(merge->error, "\"%.300s\" has a space; list each ref by itself", ref->text);
            return fail_at_field(merge, field, ref);
        }
        buffer_printf(&pair, "%s %s", repository->key, ref->text);
        if (pair.failed)
            return fail_memory(merge->error);
        if (!add_entry(merge->policy, field, list,
                       (struct rule){pair.data, origin_at(merge, ref->at)}, merge->error))
            return fail_at_field(merge, field, ref);
    }
    return true;
}

static bool read_list(const struct merge *merge, const struct field *field,
                      const struct jsonc_node *node, struct rule_list *list)
{
    bool of_refs = field->syntax == SYNTAX_GIT_PUSH;
    if (!has_type(merge, field, node,
                  of_refs || field->type == FIELD_VARIABLES ? JSONC_OBJECT : JSONC_ARRAY))
        return false;
    for (const struct jsonc_node *entry = node->first; entry; entry = entry->next)
        if (!(of_refs ? read_refs : read_entry)(merge, field, entry, list))
            return false;
    return true;
}

static bool set_bool(const struct merge *merge, const struct field *field,
                     const struct jsonc_node *node)
{
    struct opt_bool *setting = slot_of(merge, field);
    struct origin origin = origin_at(merge, node->at);
    if (!has_type(merge, field, node, JSONC_BOOLEAN))
        return false;
    bool final = origin.managed && field->managed == MANAGED_OFF;
    if (field->type == FIELD_SWITCH && setting->on && !jsonc_is_true(node) && !final)
        return NOTE(merge, idle, origin,
                    "%s stays on, since %s turns it on; to turn it off, name it under \"remove\"",
                    field->name, setting->origin.file);
    *setting = (struct opt_bool){jsonc_is_true(node), true, origin};
    return true;
}

/* Sets a string or a number. */
static bool set_scalar(struct policy *policy, const struct field *field, void *slot,
                       struct rule given, struct error *error)
{
    if (!*given.text && (field->traits & TRAIT_NESTED))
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
    struct opt_u64 number = {.origin = given.origin};
    if (!field_accept_number(field, given.text, &number.value, error))
        return false;
    if (number.value)
        *(struct opt_u64 *)slot = number;
    return true;
}

static bool warn_unknown(const struct merge *merge, const struct field *section,
                         const struct jsonc_node *member)
{
    AUTO_BUFFER struct buffer hint = {0};
    if (merge->client || merge->secret || merge->policy->warnings.count < RULE_MAX_NOTES)
        key_hint(section, member->key, &hint);
    /* A misspelt credential would let anyone in, and a misspelt maskFiles would show a secret. */
    if (merge->client || merge->secret) {
        error_set(merge->error, "unknown key \"%.100s\" in a %s%s", member->key,
                  merge->client ? "client" : "secret", buffer_text(&hint));
        return jsonc_fail_at(merge->document, member->key_at, merge->error);
    }
    return UNENFORCED(merge, origin_at(merge, member->key_at),
                      "unknown key \"%s%s%.100s\" is ignored%s", section ? section->name : "",
                      section ? "." : "", member->key, buffer_text(&hint));
}

/* The parser has refused exact duplicates; these differ in letter case. */
static bool is_first_spelling(const struct merge *merge, const struct jsonc_node *object,
                              const struct jsonc_node *member)
{
    const struct jsonc_node *first = jsonc_member_any_case(object, member->key);
    if (first == member)
        return true;
    error_set(merge->error, "duplicate key \"%s\", after \"%s\"; merge the two into one",
              member->key, first->key);
    return jsonc_fail_at(merge->document, member->key_at, merge->error);
}

static bool each_member(const struct merge *merge, const struct field *section,
                        const struct jsonc_node *object, member_action *action)
{
    if (section && !has_type(merge, section, object, JSONC_OBJECT))
        return false;
    bool top = object == merge->document->root;
    for (const struct jsonc_node *member = object->first; member; member = member->next) {
        const struct field *field = field_in_section(section, member->key);
        bool done = true;
        if (field || (top && key_is_directive(member->key)))
            done = is_first_spelling(merge, object, member);
        else if (!text_equal(member->key, "$schema"))
            done = warn_unknown(merge, section, member);
        if (done && field && member->type != JSONC_NULL)
            done = field->type == FIELD_SECTION ? each_member(merge, field, member, action)
                                                : action(merge, field, member);
        if (!done)
            return false;
    }
    return true;
}

static member_action set_member;

static bool add_client(const struct merge *merge, const struct policy_client *client)
{
    struct policy_proxy *proxy = &merge->policy->proxy;
    size_t at = 0;
    if (!client->name.text)
        return fail(merge->error, "this client has no \"name\"");
    while (at < proxy->client_count && !text_equal(proxy->clients[at].name.text, client->name.text))
        at++;
    if (at < proxy->client_count && proxy->clients[at].name.origin.file == merge->origin.file)
        return fail(merge->error, "two clients are named \"%s\"", client->name.text);
    if (at == POLICY_MAX_CLIENTS)
        return fail(merge->error, "this exceeds the limit of %d clients", POLICY_MAX_CLIENTS);
    if (at == proxy->client_count) {
        struct policy_client *clients =
            arena_grow(&merge->policy->arena, proxy->clients, at, sizeof *client);
        if (!clients)
            return fail_memory(merge->error);
        proxy->clients = clients;
        proxy->client_count++;
    }
    proxy->clients[at] = *client;
    return true;
}

static bool read_clients(const struct merge *merge, const struct field *field,
                         const struct jsonc_node *list)
{
    if (!has_type(merge, field, list, JSONC_ARRAY))
        return false;
    for (const struct jsonc_node *node = list->first; node; node = node->next) {
        struct policy_client client = {0};
        struct merge inner = *merge;
        inner.client = &client;
        if (!each_member(&inner, field, node, set_member))
            return false;
        if (!add_client(merge, &client))
            return fail_at_field(merge, field, node);
    }
    return true;
}

static bool read_secrets(const struct merge *merge, const struct field *field,
                         const struct jsonc_node *object)
{
    if (!has_type(merge, field, object, JSONC_OBJECT))
        return false;
    for (const struct jsonc_node *node = object->first; node; node = node->next) {
        struct policy_secret secret = {{node->key, origin_at(merge, node->key_at)}};
        struct merge inner = *merge;
        inner.secret = &secret;
        if (!each_member(&inner, field, node, set_member))
            return false;
        if (!secret_entry_add(merge->policy, secret, merge->error))
            return fail_at_field(merge, field, node);
    }
    return true;
}

static bool set_member(const struct merge *merge, const struct field *field,
                       const struct jsonc_node *node)
{
    if (field->type == FIELD_SECRETS)
        return read_secrets(merge, field, node);
    if (field->type == FIELD_CLIENTS)
        return read_clients(merge, field, node);
    if (field_is_list(field))
        return read_list(merge, field, node, slot_of(merge, field));
    if (field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE)
        return set_bool(merge, field, node);
    bool number =
        field->type == FIELD_NUMBER || (field->type == FIELD_SIZE && node->type == JSONC_NUMBER);
    if (!has_type(merge, field, node, number ? JSONC_NUMBER : JSONC_STRING))
        return false;
    struct rule given = {node->text, origin_at(merge, node->at)};
    return set_scalar(merge->policy, field, slot_of(merge, field), given, merge->error) ||
           fail_at_field(merge, field, node);
}

static const struct rule_list *binding_list(const struct field *field, const struct policy *managed)
{
    static const struct rule_list none = {0};
    return managed && field->managed != MANAGED_IGNORED ? field_value(field, managed) : &none;
}

/* Warns about each entry of `remove` that removes nothing. It may leave a grant in force that its
 * author believes is gone. */
static bool warn_unremoved(const struct merge *merge, const struct field *field,
                           const struct rule_list *unwanted)
{
    AUTO_RULE_SET struct rule_set inherited = {0};
    AUTO_RULE_SET struct rule_set managed = {0};
    AUTO_RULE_SET struct rule_set always = {0};
    if (!rule_set_init(&inherited, field, field_value(field, merge->policy)) ||
        !rule_set_init(&managed, field, binding_list(field, merge->managed)) ||
        !rule_set_init(&always, field, binding_list(field, merge->always)))
        return fail_memory(merge->error);
    for (size_t i = 0; i < unwanted->count; i++) {
        const struct rule *rule = &unwanted->items[i];
        const char *why = "no inherited entry has that spelling; see `picket config show`";
        char text[1024];
        if (rule_set_find(&managed, rule->text))
            why = "the managed policy holds it";
        else if (rule_set_find(&always, rule->text))
            why = "\"always\" in your own policy holds it";
        else if (rule_set_find(&inherited, rule->text))
            continue;
        text_format(text, sizeof text, "\"%.300s\" is not removed from %s: %s", rule->text,
                    field->name, why);
        if (!(field->loosening.direction == LOOSER_IF_ADDED
                  ? UNENFORCED(merge, rule->origin, "%s", text)
                  : NOTE(merge, warnings, rule->origin, "%s", text)))
            return false;
    }
    return true;
}

/* Returns the list that records removals from `list`, if they expose something. Otherwise NULL. */
static struct rule_list *uncovered_by(struct policy *policy, const struct rule_list *list)
{
    if (list == &policy->filesystem.deny_read)
        return &policy->unhidden;
    if (list == &policy->env.allow)
        return &policy->unlisted_variables;
    return list == &policy->env.deny ? &policy->unhidden_variables : NULL;
}

static bool remove_entries(const struct merge *merge, const struct field *field,
                           const struct jsonc_node *node)
{
    AUTO_RULE_SET struct rule_set set = {0};
    struct rule_list unwanted = {0};
    if (!read_list(merge, field, node, &unwanted) || !warn_unremoved(merge, field, &unwanted))
        return false;
    struct rule_list *uncovered = uncovered_by(merge->policy, field_slot(field, merge->policy));
    if (uncovered && !rule_list_append(uncovered, &merge->policy->arena, &unwanted))
        return fail_memory(merge->error);
    if (!rule_set_init(&set, field, &unwanted))
        return fail_memory(merge->error);
    rule_list_filter(field_slot(field, merge->policy), &set, false);
    return true;
}

static bool remove_secrets(const struct merge *merge, const struct field *field,
                           const struct jsonc_node *node)
{
    struct rule_list names = {0};
    if (!read_list(merge, field, node, &names))
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (!secret_entry_remove(merge->policy, names.items[i].text) &&
            !UNENFORCED(merge, names.items[i].origin,
                        "\"%.100s\" is not removed from secrets: no inherited secret has that "
                        "name; see `picket config show`",
                        names.items[i].text))
            return false;
    return true;
}

static bool remove_member(const struct merge *merge, const struct field *field,
                          const struct jsonc_node *node)
{
    if (field->type == FIELD_SECRETS)
        return remove_secrets(merge, field, node);
    if (field_is_list(field))
        return remove_entries(merge, field, node);
    if (field->type != FIELD_SWITCH) {
        error_set(
            merge->error,
            "only entries of plain lists, and switches, can be removed; set another value instead");
        return fail_at_field(merge, field, node);
    }
    if (!has_type(merge, field, node, JSONC_BOOLEAN))
        return false;
    if (jsonc_is_true(node))
        *(struct opt_bool *)field_slot(field, merge->policy) = (struct opt_bool){0};
    return true;
}

bool merge_document(const struct merge *merge)
{
    const struct jsonc_node *root = merge->document->root;
    const struct jsonc_node *remove = jsonc_member_any_case(root, "remove");
    if (!root)
        return true;
    if (root->type != JSONC_OBJECT) {
        error_set(merge->error, "a policy is an object in { }, not %s",
                  jsonc_type_name(root->type));
        return jsonc_fail_at(merge->document, root->at, merge->error);
    }
    if (remove && remove->type != JSONC_NULL &&
        !(has_type(merge, &(struct field){.name = "remove"}, remove, JSONC_OBJECT) &&
          each_member(merge, NULL, remove, remove_member)))
        return false;
    return each_member(merge, NULL, root, set_member);
}

bool merge_always(const struct merge *merge)
{
    const struct jsonc_node *always = jsonc_member_any_case(merge->document->root, "always");
    return has_type(merge, &(struct field){.name = "always"}, always, JSONC_OBJECT) &&
           each_member(merge, NULL, always, set_member);
}

bool merge_warn_near_always(const struct merge *merge)
{
    const struct jsonc_node *root = merge->document->root;
    for (const struct jsonc_node *member = root ? root->first : NULL; member; member = member->next)
        if (!key_is_directive(member->key) && key_is_near(member->key, "always") &&
            !warn_unknown(merge, NULL, member))
            return false;
    return true;
}

bool merge_grant(struct policy *policy, const struct policy_grant *grant, struct error *error)
{
    const struct field *field = field_find(grant->field);
    struct rule rule = {grant->value, {.file = arena_text(&policy->arena, grant->flag)}};
    if (!field || field_has_members(field) || (field->traits & TRAIT_NESTED))
        return fail(error, "%s: a policy has no field %s", grant->flag, grant->field);
    if (!rule.origin.file)
        return fail_memory(error);
    if (!*rule.text)
        return fail(error, "%s needs a value", grant->flag);
    void *slot = field_slot(field, policy);
    if (field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE) {
        *(struct opt_bool *)slot =
            (struct opt_bool){text_equal(rule.text, "true"), true, rule.origin};
        return true;
    }
    return (field_is_list(field) ? add_entry(policy, field, slot, rule, error)
                                 : set_scalar(policy, field, slot, rule, error)) ||
           fail_within(error, "%s", grant->flag);
}
