#include "policy/tools/lint.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/load/rule_index.h"
#include "policy/load/rule_list.h"
#include "policy/net/domain_set.h"
#include "policy/net/net_rules.h"
#include "policy/net/request_set.h"
#include "policy/packages/package_rules.h"
#include "policy/query.h"
#include "policy/sensitive.h"
#include "policy/tools/lint_ssh.h"
#include <string.h>

#define SSH_PORT 22
#define HTTP_PORT 80
#define HTTPS_PORT 443
#define SOME_PORT 1

struct lint {
    const struct ruleset *ruleset;
    char home[PATH_MAX];
    struct rule_list *findings;
    struct arena *arena;
    const char *last; /* the entry last reported, so that each is reported only once */
    bool failed;
};

PRINTF_LIKE(4, 5)
static void add_finding(struct lint *lint, const char *field, const struct rule *entry,
                        const char *format, ...)
{
    AUTO_BUFFER struct buffer what = {0};
    if (entry->text == lint->last)
        return;
    lint->last = entry->text;
    va_list list;
    va_start(list, format);
    buffer_vprintf(&what, format, list);
    va_end(list);
    lint->failed |=
        what.failed || !rule_list_note(lint->findings, lint->arena, entry->origin,
                                       "%s \"%.200s\" %s", field, entry->text, what.data);
}

static void add_shadowed_finding(struct lint *lint, const char *field, const struct rule *entry,
                                 const char *what, const struct verdict *deny)
{
    AUTO_BUFFER struct buffer rule = {0};
    verdict_describe(deny, &rule);
    if (!origin_is_template(&entry->origin))
        add_finding(lint, field, entry, "%s: %s", what, buffer_text(&rule));
}

/* Whether the rule has `**` directly under the root or the home folder, or as the whole entry. */
static bool is_too_deep(const struct lint *lint, const struct fs_rule *rule)
{
    const char *text = rule->source.text;
    bool at_top = rule->base_length == 1 || text_equal(rule->base, lint->home);
    if (rule->effect == FS_DENY_WRITE || rule->effect == FS_EXCEPT_WRITE)
        return text_equal(text, "**") || text_equal(text, "**/*");
    return text_equal(text, "**") || (text_starts(text, "**") && rule->effect >= FS_ALLOW_WRITE) ||
           (at_top && !text_starts(text, "**") && !text_starts(text, "./") && rule->glob.count &&
            glob_part_is_deep(rule->glob.parts[0]));
}

struct denied_grant {
    const struct fs_rules *rules;
    const struct fs_rule *grant, *deny;
};

static bool opens_grant(const void *context, size_t number)
{
    const struct denied_grant *denied = context;
    const struct fs_rule *exception = &denied->rules->items[number];
    return sensitive_rule_is_written(exception) && !origin_is_template(&exception->source.origin) &&
           fs_lifts(exception, denied->deny) &&
           (path_within(exception->base, denied->grant->base) ||
            (exception->glob.count && path_within(denied->grant->base, exception->base)));
}

/* Whether an exception may open some of a grant that a deny covers. */
static bool is_excepted(const struct fs_rules *rules, const struct fs_rule *grant,
                        const struct fs_rule *deny)
{
    struct denied_grant denied = {rules, grant, deny};
    return fs_any_near(rules, FS_EXCEPT_READ, grant->base, opens_grant, &denied) ||
           fs_any_near(rules, FS_EXCEPT_WRITE, grant->base, opens_grant, &denied);
}

static void lint_grant(struct lint *lint, const struct fs_rule *rule, enum fs_access access)
{
    const struct fs_rules *rules = lint->ruleset->filesystem;
    const struct fs_rule *deny = fs_denial(rules, access, rule->base, NULL);
    struct sensitive found;
    if (access == FS_WRITE && lint->home[0] && fs_covers(rule, lint->home) &&
        text_equal(rule->base, lint->ruleset->context.cwd) && rule->source.text[0] == '.') {
        add_finding(lint, rule->field, &rule->source,
                    "makes your home folder the workspace; run picket in a project's folder");
    } else if (sensitive_find(rules, rule, access, lint->home, &found)) {
        add_finding(lint, rule->field, &rule->source, "lets %s be %s (%s); narrow it, or deny that",
                    found.holds, access == FS_WRITE ? "written" : "read", found.path);
    } else if (deny && rule->effect >= FS_ALLOW_WRITE && !is_excepted(rules, rule, deny)) {
        struct verdict verdict = fs_verdict_of(deny, access);
        add_shadowed_finding(lint, rule->field, &rule->source, "has no effect, as a deny wins",
                             &verdict);
    }
}

static void lint_path(struct lint *lint, const struct fs_rule *rule)
{
    const struct fs_rules *rules = lint->ruleset->filesystem;
    if (is_too_deep(lint, rule))
        add_finding(lint, rule->field, &rule->source,
                    "has a top-level **, which %s; name a folder before it",
                    rule->effect == FS_DENY_READ ? "makes every start search the whole tree"
                                                 : "matches at every depth");
    else if (rule->effect == FS_ALLOW_WRITE)
        lint_grant(lint, rule, FS_WRITE);
    else if (rule->effect == FS_ALLOW_READ || rule->effect == FS_EXCEPT_READ)
        lint_grant(lint, rule, FS_READ);
    else if (rule->effect == FS_EXCEPT_WRITE && !origin_is_template(&rule->source.origin) &&
             !fs_reaches_into(rules, FS_ALLOW_WRITE, rule->base))
        add_finding(lint, rule->field, &rule->source,
                    "has no effect, as filesystem.allowWrite doesn't grant it");
}

/* Builds a sample host and port that the entry matches. */
static bool sample_of(const char *entry, uint16_t port, struct endpoint *sample)
{
    struct domain_pattern pattern;
    struct error ignored;
    char name[HOST_TEXT_SIZE];
    if (!domain_pattern_parse(&pattern, entry, &ignored) || pattern.reach == DOMAIN_ANY)
        return false;
    sample->port = pattern.port ? pattern.port : port;
    return text_format(name, sizeof name, "%s%s", pattern.reach == DOMAIN_BELOW ? "any-name." : "",
                       pattern.host.text) &&
           host_parse(&sample->host, name, strlen(name), &ignored);
}

static void lint_hosts(struct lint *lint, const char *field, const char *prefix, uint16_t port,
                       const char *what)
{
    const struct rule_list *list = field_value(field_find(field), lint->ruleset->policy);
    for (const struct rule *entry = list->items; entry < list->items + list->count; entry++) {
        char text[ENDPOINT_TEXT_SIZE];
        struct endpoint sample;
        if (!text_format(text, sizeof text, "%s%s", prefix, entry->text) ||
            !sample_of(text, port, &sample))
            continue;
        struct verdict verdict = net_check(lint->ruleset->network, &sample);
        if (verdict.outcome == VERDICT_DENY)
            add_shadowed_finding(lint, field, entry, what, &verdict);
    }
}

/* An allow that exactly matches an inherited deny is not reported: that is what command.allow is
 * for. */
static void lint_commands(struct lint *lint)
{
    AUTO_RULE_INDEX struct rule_index denies = {0};
    const struct rule_list *allows = &lint->ruleset->policy->command.allow;
    lint->failed |= !rule_index_add(&denies, &lint->ruleset->policy->command.deny);
    for (size_t i = 0; i < allows->count && lint->findings->count <= RULE_MAX_NOTES; i++) {
        const struct rule *allow = &allows->items[i];
        for (const struct rule_chain *link = rule_index_within(&denies, allow->text); link;
             link = link->next) {
            const struct rule *deny = &link->rule;
            bool meant = text_equal(deny->text, allow->text) &&
                         !text_equal(deny->origin.file, allow->origin.file);
            if (!meant && !deny->origin.managed)
                add_finding(lint, "command.allow", allow, "lifts all of command.deny \"%.200s\"",
                            deny->text);
        }
    }
}

static void lint_needs(struct lint *lint, const struct field *field)
{
    const struct policy *policy = lint->ruleset->policy;
    const struct field *first = NULL;
    struct rule entry;
    char key[64];
    for (const char *rest = field->needs; *rest; rest += strlen(key), rest += *rest == '|') {
        text_format(key, sizeof key, "%.*s", (int)strcspn(rest, "|"), rest);
        const struct field *needed = field_in_section(field_section(field), key);
        if (!field_is_empty(needed, policy))
            return;
        first = first ? first : needed;
    }
    if (first && field_entry(field, policy, 0, &entry))
        lint->failed |= !rule_list_note(lint->findings, lint->arena, entry.origin,
                                        "%s has no effect without %s", field->name, first->name);
}

/* Finds the ways in which a client could reach a host without meeting its request rules. */
static void lint_request_detours(struct lint *lint, const char *field, const struct rule_list *list)
{
    const struct net_rules *rules = lint->ruleset->network;
    const struct policy_network *network = &lint->ruleset->policy->network;
    if (list->count && net_rules_sni(rules) == SNI_OFF)
        add_finding(lint, "network.sni", &network->sni,
                    "lets a tunnel to another host name one that has request rules");
    if (list->count && rule_list_has(&network->allowed_domains, "*"))
        add_finding(lint, field, list->items,
                    "misses a client that connects by address, which \"*\" in "
                    "network.allowedDomains lets it do");
    for (size_t i = 0; i < list->count; i++) {
        struct request_rule rule;
        struct error ignored;
        char name[DOMAIN_TEXT_SIZE];
        struct endpoint plain;
        if (!request_rule_parse(&rule, list->items[i].text, &ignored) ||
            rule.host.port != HTTPS_PORT)
            continue;
        domain_pattern_name(&rule.host, name);
        if (!sample_of(name, HTTP_PORT, &plain))
            continue;
        struct request_naming naming = request_set_naming(net_rules_requests(rules), &plain);
        if (!naming.allow && !naming.deny && net_check(rules, &plain).outcome == VERDICT_ALLOW)
            add_finding(
                lint, field, &list->items[i],
                "leaves port 80 open to any request; add \"%s:80\" to network.deniedDomains", name);
    }
}

static void lint_requests(struct lint *lint)
{
    const struct policy_network *network = &lint->ruleset->policy->network;
    const struct request_set *requests = net_rules_requests(lint->ruleset->network);
    for (size_t i = 0; i < network->allowed_requests.count; i++) {
        AUTO_BUFFER struct buffer sample = {0};
        AUTO_QUERY_RESULT struct query_result result = {0};
        const struct rule *entry = &network->allowed_requests.items[i];
        struct request_rule rule;
        struct error ignored;
        if (!request_rule_parse(&rule, entry->text, &ignored))
            continue;
        request_rule_sample(&rule, &sample);
        if (query_run(lint->ruleset, &(struct query){KIND_REQUEST, buffer_text(&sample)}, &result,
                      &ignored) &&
            result.verdict.outcome == VERDICT_DENY)
            add_shadowed_finding(lint, ALLOWED_REQUESTS, entry, "is overruled", &result.verdict);
    }
    for (size_t i = 0; requests->hosts.count && i < network->allowed_domains.count; i++) {
        const struct rule *entry = &network->allowed_domains.items[i];
        struct endpoint sample;
        if (!origin_is_template(&entry->origin) && sample_of(entry->text, SOME_PORT, &sample) &&
            request_set_naming(requests, &sample).allow)
            add_finding(lint, "network.allowedDomains", entry,
                        "has no effect, as " ALLOWED_REQUESTS " limits the host to its rules");
    }
}

static void lint_packages(struct lint *lint)
{
    const struct package_rules *rules = net_rules_packages(lint->ruleset->network);
    const struct rule_list *exceptions = &lint->ruleset->policy->packages.except;
    for (size_t i = 0; rules->field && i < exceptions->count; i++) {
        struct package_case judged;
        struct package package;
        struct error ignored;
        if (!package_parse(&package, exceptions->items[i].text, true, &ignored))
            continue;
        package_case_open(&judged, rules, &(struct malware_list){0}, &package);
        struct verdict verdict = package_case_judge(&judged, package.version, PACKAGE_DATE_PENDING);
        if (!verdict_allows(&verdict))
            add_shadowed_finding(lint, PACKAGES_EXCEPT, &exceptions->items[i], "is overruled",
                                 &verdict);
    }
    for (size_t i = 0; i < rules->registry_count; i++) {
        const struct registry *registry = &rules->registries[i];
        const struct domain_pattern *host = &registry->place.host;
        if (registry->rule && host->reach == DOMAIN_EXACT && !host->port &&
            net_check_name(lint->ruleset->network, &host->host).outcome == VERDICT_DENY)
            add_finding(lint, PACKAGES_REGISTRIES, registry->rule,
                        "can't be reached; add its host to network.allowedDomains");
    }
}

static void lint_secrets(struct lint *lint)
{
    const struct policy_secrets *secrets = &lint->ruleset->policy->secrets;
    for (size_t i = 0; i < secrets->count; i++) {
        const struct rule_list *hosts = &secrets->items[i].hosts;
        for (size_t j = 0; j < hosts->count; j++) {
            const struct rule *entry = &hosts->items[j];
            struct endpoint sample;
            if (!strchr(entry->text, '*') && sample_of(entry->text, HTTPS_PORT, &sample)) {
                struct verdict verdict = net_check(lint->ruleset->network, &sample);
                if (verdict.outcome == VERDICT_DENY)
                    add_shadowed_finding(lint, "secrets.hosts", entry,
                                         "grants no access, and the host can't be reached",
                                         &verdict);
            }
        }
    }
}

static void lint_network(struct lint *lint)
{
    const struct policy_network *network = &lint->ruleset->policy->network;
    lint_hosts(lint, "network.allowedDomains", "", SOME_PORT, "has no effect, as a deny wins");
    lint_hosts(lint, "network.allowLocalOutboundPorts", "localhost:", 0, "has no effect");
    if (!policy_uses_gateway(lint->ruleset->policy))
        lint_hosts(lint, "ssh.allowedHosts", "", SSH_PORT,
                   "is blocked on port 22 by the network rules");
    if (text_equal(network->mode.text, "host") &&
        (network->denied_domains.count || network->denied_addresses.count ||
         network->allowed_requests.count || network->denied_requests.count))
        add_finding(lint, "network.mode", &network->mode,
                    "lets a client that ignores the proxy reach denied hosts");
}

bool lint_ruleset(const struct ruleset *ruleset, struct rule_list *findings, struct arena *arena)
{
    struct lint lint = {ruleset, .findings = findings, .arena = arena};
    sensitive_home(&ruleset->context, lint.home);
    FS_EACH (rule, ruleset->filesystem, FS_DENY_READ, FS_ALLOW_SOCKET)
        if (sensitive_rule_is_written(rule))
            lint_path(&lint, rule);
    lint_network(&lint);
    lint_requests(&lint);
    lint_request_detours(&lint, ALLOWED_REQUESTS, &ruleset->policy->network.allowed_requests);
    lint_request_detours(&lint, DENIED_REQUESTS, &ruleset->policy->network.denied_requests);
    lint_packages(&lint);
    lint_secrets(&lint);
    lint_commands(&lint);
    FIELD_EACH (field)
        if (field->needs)
            lint_needs(&lint, field);
    return !lint.failed && lint_ssh(ruleset, findings, arena) &&
           rule_list_append(findings, arena, &ruleset->policy->warnings) &&
           rule_list_append(findings, arena, &ruleset->policy->idle);
}
