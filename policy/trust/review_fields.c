#include "policy/trust/review_fields.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/exec/command_rules.h"
#include "policy/fs/fs_platform.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"
#include "policy/net/port_map.h"
#include "policy/net/proxy_url.h"
#include "policy/packages/package.h"
#include "policy/trust/review_gateway.h"
#include "policy/trust/review_hosts.h"
#include "policy/trust/review_requests.h"
#include <string.h>
#include <strings.h>

static uint64_t position_in(const char *scale, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = scale; at; at = strchr(at, '|'), at += at != NULL)
        if (strncmp(at, word, length) == 0 && (!at[length] || at[length] == '|'))
            return (uint64_t)(at - scale);
    return UINT64_MAX;
}

/* The value of a field that is not a list, on a scale on which higher is looser. */
static uint64_t looseness(const struct field *field, const struct policy *policy)
{
    const struct field_loosening *loosening = &field->loosening;
    const void *value = field_value(field, policy);
    if (loosening->direction == LOOSER_IF_LATER) {
        const char *word = ((const struct rule *)value)->text;
        return position_in(loosening->scale, word ? word : loosening->fallback);
    }
    if (loosening->direction == LOOSER_IF_ON || loosening->direction == LOOSER_IF_OFF) {
        const struct opt_bool *flag = value;
        bool on = flag->set ? flag->on : loosening->fallback != NULL;
        return on == (loosening->direction == LOOSER_IF_ON);
    }
    if (field->syntax == SYNTAX_AGE)
        return UINT64_MAX - (uint64_t)package_age_of(((const struct rule *)value)->text);
    uint64_t number = ((const struct opt_u64 *)value)->value;
    if (!number && loosening->fallback)
        number = strtoull(loosening->fallback, NULL, 10);
    if (loosening->direction == LOOSER_IF_LOWERED)
        return UINT64_MAX - number;
    return number ? number : UINT64_MAX;
}

bool field_is_looser(const struct field *field, const struct policy *policy,
                     const struct policy *other)
{
    const void *one = field_value(field, policy), *two = field_value(field, other);
    if (field->loosening.direction != LOOSER_IF_CHANGED)
        return looseness(field, policy) > looseness(field, other);
    if (field->type == FIELD_TEXT)
        return !text_equal(((const struct rule *)one)->text, ((const struct rule *)two)->text);
    return ((const struct opt_u64 *)one)->value != ((const struct opt_u64 *)two)->value;
}

/* Where a field that is not a list was set, also to false. The file is NULL if it wasn't. */
static struct rule setting_of(const struct field *field, const struct policy *policy)
{
    struct rule entry = {0};
    if (field->type == FIELD_SWITCH)
        entry.origin = ((const struct opt_bool *)field_value(field, policy))->origin;
    else
        (void)field_entry(field, policy, 0, &entry);
    return entry;
}

static bool baseline_denies_commands(const struct review *review)
{
    const struct field *field = field_find("command.deny");
    struct rule deny;
    for (size_t i = 0; field_entry(field, review->baseline, i, &deny); i++)
        if (restriction_counts(field, &deny.origin))
            return true;
    return false;
}

/* The tests of what is safe, although it is looser. `entry` is the project's value. */

static bool without_command_denies(const struct review *review, const struct rule *entry)
{
    (void)entry;
    return !baseline_denies_commands(review);
}

static bool without_ssh_rules(const struct review *review, const struct rule *entry)
{
    (void)entry;
    return !policy_uses_gateway(review->project->policy) &&
           !review->baseline->ssh.allowed_hosts.count && !review->baseline->ssh.denied_hosts.count;
}

static bool strict_reads_cover_it(const struct review *review, const struct rule *entry)
{
    (void)entry;
    return review->project->policy->filesystem.strict_deny_read.on;
}

static bool is_no_parent(const struct review *review, const struct rule *entry)
{
    return proxy_url_is_none(entry->text) && !review->baseline->network.parent_proxy.text;
}

static bool is_no_upstream(const struct review *review, const struct rule *entry)
{
    (void)review;
    return !proxy_url_is_set(entry->text);
}

static bool stays_on_loopback(const struct review *review, const struct rule *entry)
{
    (void)review;
    return port_rule_is_loopback(entry->text);
}

/* Whether two command rules may name one program. Only plain first words are told apart. */
static bool may_name_same_program(const char *one, const char *other)
{
    static const char plain[] = ALPHANUMERIC "_+-";
    size_t first = strspn(one, plain), second = strspn(other, plain);
    if (!first || !second || (one[first] && one[first] != ' ') ||
        (other[second] && other[second] != ' '))
        return true;
    return first == second && strncasecmp(one, other, first) == 0;
}

/* A plain word can't name one of `mkfs.*`, so that deny is compared as `mkfs`. */
static bool may_lift_default_deny(const struct review *review, const char *allowed)
{
    const struct opt_bool *wanted = &review->baseline->command.use_defaults;
    const char *deny;
    for (size_t i = 0; (deny = command_rules_default(wanted, i)); i++) {
        char program[NAME_MAX];
        text_format(program, sizeof program, "%.*s", (int)strcspn(deny, ". "), deny);
        if (may_name_same_program(allowed, program))
            return true;
    }
    return false;
}

static bool lifts_no_command_deny(const struct review *review, const struct rule *entry)
{
    const struct field *field = field_find("command.deny");
    struct rule deny;
    for (size_t i = 0; field_entry(field, review->baseline, i, &deny); i++)
        if (may_name_same_program(entry->text, deny.text))
            return false;
    return !may_lift_default_deny(review, entry->text);
}

/* The `agent` template passes the models' keys, which it would otherwise hide itself. */
static bool passes_models_key(const struct review *review, const struct rule *entry)
{
    return text_equal(entry->origin.file, TEMPLATE_ORIGIN "agent") &&
           !review->baseline->env.deny.count;
}

static const struct exemption {
    const char *field;
    bool (*is_safe)(const struct review *review, const struct rule *entry);
} exemptions[] = {
    {"network.upstreamProxy", is_no_upstream},
    {"network.parentProxy", is_no_parent},
    {"network.exposePorts", stays_on_loopback},
    {"filesystem.defaultDenyRead", strict_reads_cover_it},
    {"command.allow", lifts_no_command_deny},
    {"command.runtimeExecPolicy", without_command_denies},
    {"command.acceptSharedBinaryCannotRuntimeDeny", without_command_denies},
    {"env.except", passes_models_key},
    {"ssh.allowedCommands", without_ssh_rules},
    {"ssh.allowAllCommands", without_ssh_rules},
};

static bool is_exempt(const struct review *review, const struct field *field,
                      const struct rule *entry)
{
    struct rule users = setting_of(field, review->baseline);
    if (origin_is_flag(&entry->origin))
        return true;
    if (field->traits & TRAIT_USUAL)
        return !users.origin.file || origin_is_template(&users.origin);
    for (size_t i = 0; i < COUNT_OF(exemptions); i++)
        if (text_equal(exemptions[i].field, field->name))
            return exemptions[i].is_safe(review, entry);
    return false;
}

static void review_value(const struct review *review, const struct field *field)
{
    struct rule now = setting_of(field, review->project->policy);
    struct rule before = setting_of(field, review->baseline);
    if (!field_is_looser(field, review->project->policy, review->baseline) ||
        is_exempt(review, field, &now))
        return;
    if (now.origin.file)
        findings_add(review->findings, field->name, &now, field->loosening.gain, NULL);
    else
        findings_add_dropped(review, field, &before);
}

/* Whether an entry of the baseline holds all the same, by a wider entry of the project's. */
static bool is_superseded(const struct field *field, const struct rule_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        const char *other = list->items[i].text;
        if (field->syntax == SYNTAX_COMMAND  ? rule_words_lead(other, text)
            : field->syntax == SYNTAX_DOMAIN ? host_rule_contains(other, text)
                                             : text_equal(other, "*"))
            return true;
    }
    return false;
}

static void review_removed(const struct review *review, const struct field *field)
{
    AUTO_RULE_SET struct rule_set kept = {0};
    const struct rule_list *list = field_value(field, review->project->policy);
    struct rule entry;
    review->findings->failed |= !rule_set_init(&kept, field, list);
    for (size_t i = 0; review->findings->notes.count <= RULE_MAX_NOTES &&
                       field_entry(field, review->baseline, i, &entry);
         i++) {
        const struct rule *same = rule_set_find(&kept, entry.text);
        bool holds = same && (field->type != FIELD_VARIABLES || origin_is_flag(&same->origin) ||
                              text_equal(same->text, entry.text));
        if (!holds && (restriction_counts(field, &entry.origin) || !replaces_code(review)) &&
            !is_superseded(field, list, entry.text))
            findings_add_dropped(review, field, &entry);
    }
}

static void review_added(const struct review *review, const struct field *field)
{
    AUTO_RULE_SET struct rule_set before = {0};
    struct rule entry;
    review->findings->failed |=
        !rule_set_init(&before, field, field_value(field, review->baseline));
    for (size_t i = 0; field_entry(field, review->project->policy, i, &entry); i++) {
        const struct rule *same = rule_set_find(&before, entry.text);
        /* An exception that is repeated in a later file lifts more denies. */
        if (same && field == field_find("env.except") &&
            !text_equal(same->origin.file, entry.origin.file))
            same = NULL;
        if (!same && !is_exempt(review, field, &entry))
            findings_add(review->findings, field->name, &entry, field->loosening.gain, NULL);
    }
}

static void review_list(const struct review *review, const struct field *field)
{
    enum field_direction direction = field->loosening.direction;
    struct rule first;
    bool was_set = field_entry(field, review->baseline, 0, &first);
    if (direction == LOOSER_IF_REMOVED || direction == LOOSER_IF_CHANGED)
        review_removed(review, field);
    if (direction == LOOSER_IF_WIDENED && was_set && field_is_empty(field, review->project->policy))
        findings_add_dropped(review, field, &(struct rule){NULL, first.origin});
    if (direction == LOOSER_IF_ADDED || (direction != LOOSER_IF_REMOVED && was_set))
        review_added(review, field);
}

static const struct opt_bool *local_outbound(const struct policy *policy)
{
    const struct policy_network *network = &policy->network;
    return network->allow_local_outbound.set ? &network->allow_local_outbound
                                             : &network->allow_local_binding;
}

/* What no field says by itself: "*" with no restriction beside it gives the host's own network, and
 * on macOS a switch opens every port of the loopback. */
static void review_combinations(const struct review *review)
{
    const struct policy *policy = review->project->policy;
    const struct opt_bool *local = local_outbound(policy);
    const struct field *outbound = field_find("network.allowLocalOutbound");
    struct error ignored;
    if (fs_platform.shares_loopback && local->on && !local_outbound(review->baseline)->on &&
        !origin_is_usual(&local->origin) && !origin_is_flag(&local->origin))
        findings_add(review->findings, outbound->name, &(struct rule){NULL, local->origin},
                     outbound->loosening.gain, NULL);
    if (text_equal(policy->network.default_action.text, "proxy") &&
        !text_equal(review->baseline->network.default_action.text, "proxy"))
        findings_add(review->findings, "network.defaultAction", &policy->network.default_action,
                     "sends hosts that no rule lists to the upstream proxy", NULL);
    const struct rule *any =
        review->project->network ? net_rules_open_by(review->project->network) : NULL;
    if (!any || origin_is_flag(&any->origin))
        return;
    struct net_rules *before = net_rules_build(review->baseline, NET_FOR_SANDBOX, &ignored);
    if (!before || !net_rules_open_by(before))
        findings_add(review->findings, "network.allowedDomains", any,
                     "switches the network's isolation off, since nothing is denied", NULL);
    net_rules_free(before);
}

void review_fields(const struct review *review)
{
    FIELD_EACH (field) {
        bool of_paths = field->syntax == SYNTAX_PATH;
        if (of_paths || field_has_members(field) || field->traits & TRAIT_NESTED)
            continue;
        if (field->syntax == SYNTAX_DOMAIN && field->loosening.direction == LOOSER_IF_ADDED)
            review_hosts(review, field);
        else if (field->syntax == SYNTAX_REQUEST && field->loosening.direction == LOOSER_IF_ADDED)
            review_requests(review);
        else if (field_is_list(field))
            review_list(review, field);
        else
            review_value(review, field);
    }
    review_secrets(review);
    review_gateway(review);
    review_combinations(review);
}
