#include "policy/load/managed.h"

#include "base/text.h"
#include "policy/load/rule_list.h"
#include "policy/packages/package.h"
#include <string.h>

/* Values that would leave a managed list unenforced. */
static const struct bypass {
    const char *field, *value, *of;
} bypasses[] = {
    {"network.mode", "host", "network.deniedDomains"},
    {"network.mode", "host", "network.deniedRequests"},
    {"network.mode", "host", "network.deniedAddresses"},
    {"network.mode", "host", "network.deniedCountries"},
    {"network.mode", "host", "network.allowedCountries"},
    {"network.mode", "host", "network.deniedASNs"},
    {"network.mode", "host", "network.allowLocalBinding"},
    {"network.mode", "host", "network.allowLocalOutbound"},
    {"network.mode", "host", "network.parentProxy"},
    {"network.mode", "host", "ssh.deniedHosts"},
    {"network.mode", "host", "packages.readOnly"},
    {"network.mode", "host", "packages.minimumAge"},
    {"network.mode", "host", "packages.deny"},
    {"network.mode", "host", "packages.blockMalware"},
    {"network.sni", "off", "network.deniedDomains"},
    {"network.sni", "off", "network.deniedRequests"},
    {"network.sni", "off", "packages.readOnly"},
    {"network.sni", "off", "packages.minimumAge"},
    {"network.sni", "off", "packages.deny"},
    {"network.sni", "off", "packages.blockMalware"},
    {"command.runtimeExecPolicy", "path", "command.deny"},
    {"command.runtimeExecPolicy", "path", "command.useDefaults"},
    {"command.runtimeExecPolicy", "path", "ssh.deniedHosts"},
    {"command.runtimeExecPolicy", "path", "ssh.deniedCommands"},
};

/* Settings from a template draw no warning, since the user can't edit a template. */
static bool warn_about_field(struct policy *policy, const struct field *field, struct origin origin,
                             const char *what)
{
    return origin_is_template(&origin) ||
           rule_list_note(&policy->warnings, &policy->arena, origin, "%s %s", field->name, what);
}

/* Names what holds a managed value, for a message. */
static void add_holder(const struct origin *managed, struct buffer *out)
{
    if (origin_is_always(managed))
        buffer_printf(out, "\"always\" in %s", origin_file(managed));
    else
        buffer_add_text(out, MANAGED_POLICY);
}

static bool warn_overridden(struct policy *policy, const struct field *field, struct origin origin,
                            const struct origin *managed)
{
    AUTO_BUFFER struct buffer what = {0};
    buffer_add_text(&what, "is overridden by ");
    add_holder(managed, &what);
    return !what.failed && warn_about_field(policy, field, origin, what.data);
}

static bool warn_meaningless(struct policy *policy, const struct field *field, struct origin origin)
{
    return warn_about_field(
        policy, field, origin,
        origin_is_always(&origin)
            ? "is ignored here: \"always\" holds only denies and limits"
            : "is ignored here: the managed policy holds only denies and limits");
}

/* Keeps only the entries that the managed list also has. If none is left, the whole managed list is
 * used. */
static bool narrow_list(struct policy *policy, const struct field *field,
                        const struct rule_list *limit)
{
    AUTO_RULE_SET struct rule_set allowed = {0};
    struct rule_list *list = field_slot(field, policy);
    if (!rule_set_init(&allowed, field, limit))
        return false;
    for (size_t i = 0; i < list->count; i++)
        if (!rule_set_find(&allowed, list->items[i].text) &&
            !warn_overridden(policy, field, list->items[i].origin, &limit->items->origin))
            return false;
    rule_list_filter(list, &allowed, true);
    if (field->managed == MANAGED_FIXED)
        list->count = 0;
    return list->count || rule_list_append(list, &policy->arena, limit);
}

static bool impose_list(struct policy *policy, const struct field *field,
                        const struct rule_list *managed)
{
    struct rule_list *list = field_slot(field, policy), joined = {0};
    if (!managed->count)
        return true;
    if (field->managed == MANAGED_IGNORED)
        return warn_meaningless(policy, field, managed->items[managed->count - 1].origin);
    if (field->managed != MANAGED_DENIES && field->type != FIELD_VARIABLES)
        return narrow_list(policy, field, managed);
    if (!rule_list_append(&joined, &policy->arena, managed) ||
        !rule_list_append(&joined, &policy->arena, list))
        return false;
    *list = joined;
    return true;
}

static bool impose_bool(struct policy *policy, const struct field *field,
                        const struct opt_bool *managed)
{
    struct opt_bool *setting = field_slot(field, policy), was = *setting;
    if (!managed->set)
        return true;
    if (field->managed == MANAGED_IGNORED || managed->on != (field->managed == MANAGED_ON))
        return (field->type == FIELD_SWITCH && !managed->on) ||
               warn_meaningless(policy, field, managed->origin);
    *setting = *managed;
    return !was.set || was.on == managed->on ||
           warn_overridden(policy, field, was.origin, &managed->origin);
}

/* The position of a word on its field's scale, from the strictest. NULL is the default. */
static size_t looseness(const struct field *field, const char *word)
{
    const char *at = field->loosening.scale;
    size_t position = 0;
    for (word = word ? word : field->loosening.fallback; strchr(at, '|'); position++) {
        if (text_starts(at, word) && at[strlen(word)] == '|')
            break;
        at = strchr(at, '|') + 1;
    }
    return position;
}

static bool impose_text(struct policy *policy, const struct field *field,
                        const struct rule *managed)
{
    struct rule *rule = field_slot(field, policy), was = *rule;
    if (!managed->text)
        return true;
    if (field->managed == MANAGED_IGNORED)
        return warn_meaningless(policy, field, managed->origin);
    /* A longer age stays, and takes the managed origin so that no exception gets under the floor.
     */
    if (field->managed == MANAGED_FLOOR &&
        package_age_of(was.text) >= package_age_of(managed->text)) {
        if (package_age_of(managed->text))
            rule->origin = managed->origin;
        return true;
    }
    /* Under `always` a word on a scale is a ceiling, since a final value could loosen. */
    if (origin_is_always(&managed->origin) && field->loosening.scale) {
        if (text_equal(managed->text, strrchr(field->loosening.scale, '|') + 1))
            return warn_meaningless(policy, field, managed->origin);
        if (looseness(field, was.text) < looseness(field, managed->text))
            return true;
    }
    *rule = *managed;
    return !was.text || text_equal(was.text, managed->text) ||
           warn_overridden(policy, field, was.origin, &managed->origin);
}

static bool impose_number(struct policy *policy, const struct field *field,
                          const struct opt_u64 *managed)
{
    struct opt_u64 *number = field_slot(field, policy), was = *number;
    if (!managed->value)
        return true;
    if (field->managed == MANAGED_IGNORED)
        return warn_meaningless(policy, field, managed->origin);
    if (field->managed == MANAGED_CEILING && was.value && was.value < managed->value)
        return true;
    if (origin_is_always(&managed->origin) && field->loosening.direction == LOOSER_IF_LOWERED &&
        was.value > managed->value)
        return true;
    *number = *managed;
    return !was.value || was.value == managed->value ||
           warn_overridden(policy, field, was.origin, &managed->origin);
}

static bool impose_clients(struct policy *policy, const struct field *field,
                           const struct policy_proxy *managed)
{
    return !managed->client_count || warn_meaningless(policy, field, managed->clients->name.origin);
}

static bool impose_secrets(struct policy *policy, const struct field *field,
                           const struct policy_secrets *managed)
{
    return !managed->count || warn_meaningless(policy, field, managed->items->name.origin);
}

static bool impose_field(struct policy *policy, const struct field *field, const void *managed)
{
    switch (field->type) {
    case FIELD_SECTION:
        return true;
    case FIELD_CLIENTS:
        return impose_clients(policy, field, managed);
    case FIELD_SECRETS:
        return impose_secrets(policy, field, managed);
    case FIELD_SWITCH:
    case FIELD_TRISTATE:
        return impose_bool(policy, field, managed);
    case FIELD_TEXT:
        return impose_text(policy, field, managed);
    case FIELD_NUMBER:
    case FIELD_SIZE:
        return impose_number(policy, field, managed);
    default:
        return impose_list(policy, field, managed);
    }
}

static bool restricts(const struct field *field, const struct policy *managed)
{
    if (field->type != FIELD_TRISTATE && field->type != FIELD_SWITCH)
        return !field_is_empty(field, managed);
    const struct opt_bool *setting = field_value(field, managed);
    return setting->set && setting->on == (field->managed == MANAGED_ON);
}

static bool close_bypass(struct policy *policy, const struct policy *managed,
                         const struct bypass *bypass)
{
    const struct field *field = field_find(bypass->field);
    struct rule *rule = field_slot(field, policy), was = *rule;
    const struct field *of = field_find(bypass->of);
    AUTO_BUFFER struct buffer holder = {0};
    struct rule held;
    if (!text_equal(was.text, bypass->value) || was.origin.managed || !restricts(of, managed))
        return true;
    *rule = (struct rule){0};
    /* A switch that is off has no entry. */
    if (!field_entry(of, managed, 0, &held))
        held.origin = ((const struct opt_bool *)field_value(of, managed))->origin;
    add_holder(&held.origin, &holder);
    return !holder.failed && rule_list_note(&policy->warnings, &policy->arena, was.origin,
                                            "%s \"%s\" is ignored, since it would lift %s of %s",
                                            field->name, was.text, bypass->of, holder.data);
}

/* A proxy looks names up itself, so beside such rules only one that their holder names is used. */
static void note_address_rules(struct policy_network *network, const struct policy_network *managed)
{
    const struct rule_list *lists[] = {&managed->denied_addresses, &managed->allowed_countries,
                                       &managed->denied_countries, &managed->denied_asns};
    struct origin *proxies[] = {&network->parent_proxy.origin, &network->upstream_proxy.origin};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (lists[i]->count && origin_is_always(&lists[i]->items->origin))
            network->always_addresses = origin_file(&lists[i]->items->origin);
        else if (lists[i]->count)
            network->managed_addresses = true;
    }
    for (size_t i = 0; network->managed_addresses && i < COUNT_OF(proxies); i++)
        if (origin_is_always(proxies[i]))
            proxies[i]->managed = false;
}

bool managed_impose(struct policy *policy, const struct policy *managed)
{
    for (size_t i = 0; i < policy_field_count; i++)
        if (!(policy_fields[i].traits & TRAIT_NESTED) &&
            !impose_field(policy, &policy_fields[i], field_value(&policy_fields[i], managed)))
            return false;
    for (size_t i = 0; i < COUNT_OF(bypasses); i++)
        if (!close_bypass(policy, managed, &bypasses[i]))
            return false;
    note_address_rules(&policy->network, &managed->network);
    if (!policy->unenforced)
        policy->unenforced = managed->unenforced;
    return rule_list_append(&policy->warnings, &policy->arena, &managed->warnings);
}
