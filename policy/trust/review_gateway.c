#include "policy/trust/review_gateway.h"

#include "base/text.h"
#include "policy/gateway_check.h"
#include "policy/load/rule_list.h"
#include "policy/net/git_rules.h"
#include "policy/net/net_rules.h"
#include "policy/trust/review_fields.h"
#include <string.h>

#define LENDS_KEYS "uses your SSH keys, through the gateway"

static void review_lent(const struct review *review, const char *name)
{
    const struct field *field = field_find(name);
    struct rule entry;
    for (size_t i = 0; field_entry(field, review->project->policy, i, &entry); i++)
        findings_add(review->findings, name, &entry, LENDS_KEYS, NULL);
}

static bool stays_reachable(const struct ruleset *ruleset, const struct endpoint *server)
{
    const struct gateway_host host = {server->host.text, *server};
    return net_check_name(ruleset->network, &server->host).outcome != VERDICT_DENY ||
           (policy_uses_gateway(ruleset->policy) &&
            gateway_check_host(ruleset, &host, true).outcome == VERDICT_ALLOW);
}

/* A host that no git rule names any more serves every repository and ref again. */
static void review_dropped_hosts(const struct review *review, const char *name)
{
    const struct field *field = field_find(name);
    const struct git_rules *kept = net_rules_git(review->project->network);
    struct rule entry;
    struct endpoint server;
    struct error ignored;
    for (size_t i = 0; field_entry(field, review->baseline, i, &entry); i++)
        if (!endpoint_parse(&server, entry.text, strcspn(entry.text, "/"), GIT_HTTPS_PORT,
                            &ignored) ||
            (!git_rules_naming(kept, &server.host, 0) && stays_reachable(review->project, &server)))
            findings_add_dropped(review, field, &entry);
}

/* The review of each field has noted the entries that were added to a list which had some. */
void review_gateway(const struct review *review)
{
    const struct policy *policy = review->project->policy, *baseline = review->baseline;
    if (review->project->network) {
        review_dropped_hosts(review, GIT_FETCH);
        review_dropped_hosts(review, GIT_PUSH);
    }
    if (!policy_uses_gateway(policy))
        return;
    if (!policy_uses_gateway(baseline) || !baseline->ssh.allowed_hosts.count)
        review_lent(review, "ssh.allowedHosts");
    if (!policy_uses_gateway(baseline) &&
        (policy->git.fetch.count || policy->git.push.count || policy->ssh.allow_signing.on))
        findings_add(review->findings, "ssh.mode", &policy->ssh.mode, "lets git use your SSH keys",
                     NULL);
}

static bool lends_keys(const struct field *field)
{
    return (text_starts(field->name, "ssh.") || text_starts(field->name, "git.")) &&
           !text_equal(field->name, "ssh.mode");
}

static bool withhold_list(const struct field *field, struct policy *policy,
                          const struct rule_list *trusted, bool *changed)
{
    struct rule_list *list = field_slot(field, policy), kept = {0};
    bool denies = field->loosening.direction == LOOSER_IF_REMOVED;
    if (denies && !rule_list_append(&kept, &policy->arena, list))
        return false;
    for (size_t i = 0; i < trusted->count; i++) {
        bool has = rule_list_has(list, trusted->items[i].text);
        bool wanted = !denies || !has;
        if (wanted && !rule_list_add(&kept, &policy->arena, trusted->items[i]))
            return false;
        *changed |= wanted && !has;
    }
    *changed |= kept.count != list->count;
    *list = kept;
    return true;
}

bool gateway_withhold(struct policy *policy, const struct policy *trusted, bool *changed)
{
    static const struct rule_list none;
    bool lent = policy_uses_gateway(trusted);
    if (!lent && !policy_uses_gateway(policy))
        return true;
    /* Without its git rules, the baseline's hosts would serve any push. */
    bool keeps_direct = !lent && (trusted->git.fetch.count || trusted->git.push.count);
    if (!policy_uses_gateway(policy) || keeps_direct) {
        policy->ssh.mode = trusted->ssh.mode;
        *changed = true;
    }
    FIELD_EACH (field) {
        if (!lends_keys(field))
            continue;
        if (field_is_list(field)) {
            bool holds = lent || keeps_direct || field->loosening.direction == LOOSER_IF_REMOVED;
            if (!withhold_list(field, policy, holds ? field_value(field, trusted) : &none, changed))
                return false;
        } else if (field_is_looser(field, policy, trusted)) {
            memcpy(field_slot(field, policy), field_value(field, trusted),
                   field->type == FIELD_TEXT ? sizeof(struct rule) : sizeof(struct opt_bool));
            *changed = true;
        }
    }
    /* In the baseline's direct mode the switch does nothing, and it needs no host to be of use. */
    *changed |= !lent && policy->ssh.allow_signing.on;
    policy->ssh.allow_signing.on &= lent;
    return true;
}
