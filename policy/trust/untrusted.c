#include "policy/trust/untrusted.h"

#include "base/text.h"
#include "policy/core/secret.h"
#include "policy/load/rule_list.h"
#include "policy/load/secret_entry.h"
#include "policy/net/net_rules.h"
#include "policy/net/port_map.h"
#include "policy/trust/review_fields.h"
#include "policy/trust/review_gateway.h"
#include "policy/trust/review_requests.h"
#include "policy/trust/trust.h"
#include <string.h>

#define MAX_NAMED 3

/* For a field that is not a list. The strings stay the source's. */
static void copy_value(const struct field *field, struct policy *to, const struct policy *from)
{
    size_t size = field->type == FIELD_TEXT ? sizeof(struct rule)
                  : field->type == FIELD_SWITCH || field->type == FIELD_TRISTATE
                      ? sizeof(struct opt_bool)
                      : sizeof(struct opt_u64);
    memcpy(field_slot(field, to), field_value(field, from), size);
}

/* Whether the project's value is in force, and is looser than the baseline's. */
static bool is_loosened(const struct field *field, const struct policy *policy,
                        const struct policy *baseline, struct rule *entry)
{
    return field_entry(field, policy, 0, entry) && !origin_is_flag(&entry->origin) &&
           field_is_looser(field, policy, baseline);
}

/* Keeps only the entries that the baseline has too, from the same file, those of flags, and ports
 * that stay on loopback. */
static void withhold_entries(const struct field *field, struct policy *policy,
                             const struct sink *sink)
{
    struct rule_list *list = field_slot(field, policy);
    const struct rule_list *trusted = field_value(field, policy->lender);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct rule *entry = &list->items[i];
        bool known = origin_is_flag(&entry->origin) ||
                     (field->syntax == SYNTAX_EXPOSED_PORT && port_rule_is_loopback(entry->text));
        for (size_t j = 0; !known && j < trusted->count; j++)
            known = text_equal(entry->text, trusted->items[j].text) &&
                    text_equal(entry->origin.file, trusted->items[j].origin.file);
        if (known)
            list->items[kept++] = *entry;
    }
    if (kept < list->count)
        sink_warn(sink, "%s of this project's policy is ignored until you run `picket trust`",
                  field->name);
    list->count = kept;
}

/* The baseline's secrets hold as they are. The variable of one that is withheld is hidden, since
 * whoever wrote the policy didn't mean the command to see it. */
static bool withhold_secrets(struct ruleset *ruleset, const struct sink *sink, bool *changed,
                             struct error *error)
{
    AUTO_BUFFER struct buffer names = {0};
    struct policy *policy = ruleset->policy;
    size_t withheld = 0;
    const struct policy *baseline = policy->lender;
    for (size_t i = 0; i < policy->secrets.count;) {
        struct rule name = policy->secrets.items[i].name;
        if (secret_needs_no_trust(&policy->secrets.items[i], baseline, &ruleset->context)) {
            i++;
            continue;
        }
        if (withheld++ < MAX_NAMED)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", name.text);
        secret_entry_remove(policy, name.text);
        *changed = true;
        if (!policy_find_secret(baseline, name.text) &&
            !rule_list_add(&policy->env.deny, &policy->arena, name))
            return fail_memory(error);
    }
    if (withheld)
        sink_warn(sink,
                  "the secret%s %s%s of this project's policy %s ignored until you run "
                  "`picket trust`",
                  withheld > 1 ? "s" : "", buffer_text(&names),
                  withheld > MAX_NAMED ? " and more" : "", withheld > 1 ? "are" : "is");
    for (size_t i = 0; i < baseline->secrets.count; i++) {
        if (policy_find_secret(policy, baseline->secrets.items[i].name.text))
            continue;
        *changed = true;
        if (!secret_entry_add(policy, baseline->secrets.items[i], error))
            return false;
    }
    return true;
}

/* Whether there are secrets bears on the network's mode. */
static bool rebuild_network(struct ruleset *ruleset, struct error *error)
{
    if (!ruleset->network)
        return true;
    net_rules_free(ruleset->network);
    ruleset->network = net_rules_build(ruleset->policy, NET_FOR_SANDBOX, error);
    return ruleset->network != NULL;
}

static bool withhold_keys(struct ruleset *ruleset, const struct sink *sink, struct error *error)
{
    bool changed = false;
    if (!gateway_withhold(ruleset->policy, ruleset->policy->lender, &changed))
        return fail_memory(error);
    ruleset->keys_withheld = changed;
    if (changed)
        sink_warn(sink, "the ssh and git grants of this project's policy are ignored until you run "
                        "`picket trust`");
    return !changed || ruleset_rebuild(ruleset, error);
}

bool untrusted_withhold(struct ruleset *ruleset, const struct sink *sink, struct error *error)
{
    struct policy *policy = ruleset->policy;
    struct ruleset *baseline = trust_load_baseline(ruleset, &(struct policy_request){0}, error);
    bool changed = false;
    if (!baseline)
        return false;
    policy->lender = baseline->policy;
    baseline->policy = NULL;
    ruleset_free(baseline);
    FIELD_EACH (field) {
        struct rule entry;
        bool is_url = field->syntax == SYNTAX_PROXY_URL;
        if (field->traits & TRAIT_OUTSIDE && field_is_list(field)) {
            withhold_entries(field, policy, sink);
            continue;
        }
        if (!(is_url || field->traits & TRAIT_OUTSIDE) ||
            !is_loosened(field, policy, policy->lender, &entry))
            continue;
        if (is_url && strstr(entry.text, "${"))
            return fail(error,
                        "%s: %s would send one of your variables to a proxy that this untrusted "
                        "policy chose; read the policy, then run `picket trust`",
                        entry.origin.file, field->name);
        if (is_url)
            continue;
        sink_warn(sink, "%s of this project's policy is ignored until you run `picket trust`",
                  field->name);
        copy_value(field, policy, policy->lender);
        changed = true;
    }
    if (!withhold_secrets(ruleset, sink, &changed, error) || !withhold_keys(ruleset, sink, error))
        return false;
    return !changed || (rebuild_network(ruleset, error) && ruleset_rebuild_paths(ruleset, error));
}

static bool add_restrictions(const struct field *field, struct policy *baseline,
                             const struct policy *project)
{
    enum field_direction direction = field->loosening.direction;
    struct rule entry;
    if (!field_is_list(field)) {
        bool set = field_entry(field, project, 0, &entry);
        if (set && direction != LOOSER_IF_CHANGED && field_is_looser(field, baseline, project))
            copy_value(field, baseline, project);
        return true;
    }
    /* Rules on countries need their databases. */
    bool restricts = direction == LOOSER_IF_REMOVED
                         ? field->type != FIELD_VARIABLES
                         : direction != LOOSER_IF_ADDED && field_is_empty(field, baseline);
    for (size_t i = 0; restricts && field_entry(field, project, i, &entry); i++)
        if (restriction_counts(field, &entry.origin) &&
            !rule_list_add(field_slot(field, baseline), &baseline->arena, entry))
            return false;
    return true;
}

/* The sources go along, so that they are protected, and their denies outrank the baseline's. */
static bool add_project(struct policy *baseline, const struct policy *project)
{
    const struct policy before = *baseline;
    bool changed = false;
    FIELD_EACH (field)
        if (!field_has_members(field) && !(field->traits & TRAIT_NESTED) &&
            !add_restrictions(field, baseline, project))
            return false;
    for (size_t i = 0; i < project->source_count; i++) {
        const struct policy_source *source = &project->sources[i];
        if (source->of_user || source->kind == SOURCE_MANAGED || source->kind == SOURCE_TEMPLATE)
            continue;
        baseline->sources =
            arena_grow(&baseline->arena, baseline->sources, baseline->source_count, sizeof *source);
        if (!baseline->sources)
            return false;
        baseline->sources[baseline->source_count++] = *source;
    }
    return gateway_withhold(baseline, &before, &changed) && rule_lists_unique(baseline);
}

struct ruleset *untrusted_restrict(struct ruleset *ruleset, const struct policy_request *request,
                                   struct error *error)
{
    struct ruleset *baseline = trust_load_baseline(ruleset, request, error), *restricted = NULL;
    if (baseline) {
        struct policy *policy = baseline->policy;
        policy->lender = ruleset->policy;
        baseline->policy = ruleset->policy = NULL;
        if (add_project(policy, policy->lender) || fail_memory(error))
            restricted = ruleset_compile(policy, &ruleset->context, error);
        else
            policy_free(policy);
    }
    if (restricted)
        restricted->untrusted = true;
    ruleset_free(baseline);
    ruleset_free(ruleset);
    return restricted;
}
