#include "policy/load/managed.h"

#include "base/text.h"
#include "policy/load/rule_list.h"

/* Values that would leave a managed list unenforced. */
static const struct bypass {
    const char *field, *value, *of;
} bypasses[] = {
    {"network.mode", "host", "network.deniedDomains"},
    {"network.mode", "host", "network.deniedAddresses"},
    {"network.mode", "host", "network.deniedCountries"},
    {"network.mode", "host", "network.allowedCountries"},
    {"network.mode", "host", "network.deniedASNs"},
    {"network.mode", "host", "network.allowLocalBinding"},
    {"network.mode", "host", "network.allowLocalOutbound"},
    {"network.mode", "host", "network.parentProxy"},
    {"network.mode", "host", "ssh.deniedHosts"},
    {"network.sni", "off", "network.deniedDomains"},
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

static bool warn_overridden(struct policy *policy, const struct field *field, struct origin origin)
{
    return warn_about_field(policy, field, origin, "is overridden by " MANAGED_POLICY);
}

static bool warn_meaningless(struct policy *policy, const struct field *field, struct origin origin)
{
    return warn_about_field(policy, field, origin,
                            "is ignored here: the managed policy holds only denies and limits");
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
            !warn_overridden(policy, field, list->items[i].origin))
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
    return !was.set || was.on == managed->on || warn_overridden(policy, field, was.origin);
}

static bool impose_text(struct policy *policy, const struct field *field,
                        const struct rule *managed)
{
    struct rule *rule = field_slot(field, policy), was = *rule;
    if (!managed->text)
        return true;
    if (field->managed == MANAGED_IGNORED)
        return warn_meaningless(policy, field, managed->origin);
    *rule = *managed;
    return !was.text || text_equal(was.text, managed->text) ||
           warn_overridden(policy, field, was.origin);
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
    *number = *managed;
    return !was.value || was.value == managed->value || warn_overridden(policy, field, was.origin);
}

static bool impose_clients(struct policy *policy, const struct field *field,
                           const struct policy_proxy *managed)
{
    return !managed->client_count || warn_meaningless(policy, field, managed->clients->name.origin);
}

static bool impose_field(struct policy *policy, const struct field *field, const void *managed)
{
    switch (field->type) {
    case FIELD_SECTION:
        return true;
    case FIELD_CLIENTS:
        return impose_clients(policy, field, managed);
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
    if (!text_equal(was.text, bypass->value) || was.origin.managed ||
        !restricts(field_find(bypass->of), managed))
        return true;
    *rule = (struct rule){0};
    return rule_list_note(&policy->warnings, &policy->arena, was.origin,
                          "%s \"%s\" is ignored, since it would lift %s of " MANAGED_POLICY,
                          field->name, was.text, bypass->of);
}

bool managed_impose(struct policy *policy, const struct policy *managed)
{
    for (size_t i = 0; i < policy_field_count; i++)
        if (!(policy_fields[i].traits & TRAIT_CLIENT) &&
            !impose_field(policy, &policy_fields[i], field_value(&policy_fields[i], managed)))
            return false;
    for (size_t i = 0; i < COUNT_OF(bypasses); i++)
        if (!close_bypass(policy, managed, &bypasses[i]))
            return false;
    const struct policy_network *network = &managed->network;
    policy->network.managed_addresses =
        network->denied_addresses.count || network->allowed_countries.count ||
        network->denied_countries.count || network->denied_asns.count;
    return rule_list_append(&policy->warnings, &policy->arena, &managed->warnings);
}
