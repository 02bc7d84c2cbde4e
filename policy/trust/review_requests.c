#include "policy/trust/review_requests.h"

#include "base/text.h"
#include "policy/core/secret.h"
#include "policy/env_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"
#include "policy/net/request_set.h"
#include "policy/trust/review_hosts.h"
#include <string.h>

static bool hosts_overlap(const struct domain_pattern *one, const struct domain_pattern *other)
{
    struct domain_pattern a = *one, b = *other;
    if (a.port && b.port && a.port != b.port)
        return false;
    a.port = b.port = 0;
    return domain_pattern_contains(&a, &b) || domain_pattern_contains(&b, &a) ||
           (host_is_loopback(&a.host) && host_is_loopback(&b.host));
}

/* Whether the policy could reach the host, or some of it, without a request rule. */
static bool is_open_otherwise(const struct policy_network *network,
                              const struct domain_pattern *host)
{
    struct domain_pattern allowed;
    for (size_t i = 0; i < network->allowed_domains.count; i++)
        if (host_of_entry(&allowed, network->allowed_domains.items[i].text) &&
            hosts_overlap(&allowed, host))
            return true;
    if (host_is_loopback(&host->host))
        return network->allow_local_outbound_ports.count || network->allowed_addresses.count;
    return (host->host.is_address && network->allowed_addresses.count) ||
           text_equal(network->default_action.text, "proxy");
}

/* Compares the project's entries with one by which the baseline limits a host. */
static void review_limited_host(const struct review *review, const struct rule *limit,
                                const struct rule_set *before)
{
    const struct policy_network *network = &review->project->policy->network;
    struct domain_pattern limited, host;
    bool still_limited = false;
    if (!host_of_entry(&limited, limit->text))
        return;
    for (size_t i = 0; i < network->allowed_requests.count; i++) {
        const struct rule *entry = &network->allowed_requests.items[i];
        if (!host_of_entry(&host, entry->text) || !hosts_overlap(&host, &limited))
            continue;
        still_limited |= domain_pattern_contains(&host, &limited);
        if (!rule_set_find(before, entry->text) && !origin_is_flag(&entry->origin))
            findings_add(review->findings, ALLOWED_REQUESTS, entry,
                         "allows more requests to a host that is limited to a few", NULL);
    }
    if (!still_limited && is_open_otherwise(network, &limited))
        findings_add_dropped(review, field_find(ALLOWED_REQUESTS), limit);
}

void review_requests(const struct review *review)
{
    AUTO_RULE_SET struct rule_set before = {0};
    const struct rule_list *limits = &review->baseline->network.allowed_requests;
    const struct field *field = field_find(ALLOWED_REQUESTS);
    if (review->project->policy->network.allowed_requests.count)
        review_hosts(review, field);
    review->findings->failed |= !rule_set_init(&before, field, limits);
    for (size_t i = 0; i < limits->count && review->findings->notes.count <= RULE_MAX_NOTES; i++)
        review_limited_host(review, &limits->items[i], &before);
}

static bool passes_variable(const struct policy *baseline, const char *name)
{
    AUTO_ENV_RULES struct env_rules rules = {0};
    struct error ignored;
    for (size_t i = 0; i < baseline->env.set.count; i++) {
        const char *entry = baseline->env.set.items[i].text;
        if (text_starts(entry, name) && entry[strlen(name)] == '=')
            return false;
    }
    return env_rules_build(&rules, baseline, NULL, &ignored) &&
           env_check(&rules, name).outcome == VERDICT_ALLOW;
}

/* A file that one of the baseline's secrets masks may be any of these, by another name. */
static bool shows_files(const struct policy *baseline, const struct rule_list *files,
                        const struct context *context)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    struct error ignored;
    if (!files->count)
        return true;
    for (size_t i = 0; i < baseline->secrets.count; i++)
        if (baseline->secrets.items[i].mask_files.count || baseline->secrets.items[i].file.text)
            return false;
    struct fs_rules *rules = fs_rules_build_unprotected(baseline, context, &ignored);
    bool shown = rules != NULL;
    for (size_t i = 0; shown && i < files->count; i++)
        shown = context_expand(context, files->items[i].text, path, &ignored) &&
                fs_check(rules, FS_READ, path, resolved).outcome == VERDICT_ALLOW;
    fs_rules_free(rules);
    return shown;
}

/* A template's secret only swaps a value for a placeholder. That gains nothing if the baseline
 * would show the command the value itself. */
bool secret_needs_no_trust(const struct policy_secret *secret, const struct policy *baseline,
                           const struct context *context)
{
    const struct policy_secret *same = policy_find_secret(baseline, secret->name.text);
    if (same)
        return policy_secrets_equal(secret, same);
    return origin_is_template(&secret->name.origin) && !secret->command.count &&
           !secret->file.text && passes_variable(baseline, secret->name.text) &&
           shows_files(baseline, &secret->mask_files, context);
}

void review_secrets(const struct review *review)
{
    const struct policy *policy = review->project->policy;
    for (size_t i = 0; i < policy->secrets.count; i++) {
        AUTO_BUFFER struct buffer gain = {0};
        const struct policy_secret *secret = &policy->secrets.items[i];
        if (secret_needs_no_trust(secret, review->baseline, &review->project->context))
            continue;
        policy_secret_describe(secret, &gain);
        review->findings->failed |= gain.failed;
        findings_add(review->findings, "secrets", &secret->name, buffer_text(&gain), NULL);
    }
    for (size_t i = 0; i < review->baseline->secrets.count; i++) {
        const struct rule *name = &review->baseline->secrets.items[i].name;
        if (!policy_find_secret(policy, name->text))
            findings_add_dropped(review, field_find("secrets"), name);
    }
}
