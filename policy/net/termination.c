#include "policy/net/termination.h"

#include "policy/net/request_set.h"
#include "policy/packages/package_rules.h"

bool termination_is_needed(const struct net_rules *rules, const struct secret_set *secrets)
{
    return net_rules_requests(rules)->hosts.count || net_rules_packages(rules)->field ||
           net_rules_git(rules)->count || (secrets && secrets->count);
}

static void add_termination_reason(struct termination *termination, enum termination_reason reason,
                                   const char *field, const struct rule *rule)
{
    if (!rule)
        return;
    if (!termination->reasons) {
        termination->field = field;
        termination->rule = rule;
    }
    termination->reasons |= reason;
}

struct termination termination_find(const struct net_rules *rules, const struct secret_set *secrets,
                                    const struct endpoint *target)
{
    struct termination found = {0};
    struct request_naming naming = request_set_naming(net_rules_requests(rules), target);
    add_termination_reason(&found, TERMINATE_FOR_REQUESTS, ALLOWED_REQUESTS, naming.allow);
    add_termination_reason(&found, TERMINATE_FOR_REQUESTS, DENIED_REQUESTS, naming.deny);
    for (size_t i = 0; secrets && i < secrets->count; i++)
        add_termination_reason(&found, TERMINATE_FOR_SECRET, "secrets.hosts",
                               secret_binding(&secrets->items[i], target));
    const struct package_rules *packages = net_rules_packages(rules);
    if (package_rules_watch(packages, target))
        add_termination_reason(&found, TERMINATE_FOR_PACKAGES, packages->field, &packages->rule);
    const struct rule *of_git = git_rules_naming(net_rules_git(rules), &target->host, 0);
    add_termination_reason(&found, TERMINATE_FOR_GIT, "git", of_git);
    return found;
}

void termination_list_hosts(const struct net_rules *rules, const struct secret_set *secrets,
                            struct strvec *hosts)
{
    strvec_add_all(hosts, (const char *const *)net_rules_requests(rules)->names.items);
    package_rules_list_hosts(net_rules_packages(rules), hosts);
    const struct strvec *of_git = &net_rules_git(rules)->hosts;
    for (size_t i = 0; i < of_git->count; i++)
        if (!strvec_has(hosts, of_git->items[i]))
            strvec_add(hosts, of_git->items[i]);
    for (size_t i = 0; secrets && i < secrets->count; i++) {
        for (size_t j = 0; j < secrets->items[i].host_count; j++) {
            char name[DOMAIN_TEXT_SIZE];
            domain_pattern_name(&secrets->items[i].hosts[j].pattern, name);
            if (!strvec_has(hosts, name))
                strvec_add(hosts, name);
        }
    }
}

/* The verdict has no pattern, since what its reader must be told is the reason. */
struct verdict termination_denial(const struct termination *termination,
                                  enum termination_problem problem)
{
    static const struct {
        const char *reason, *advice;
    } texts[] = {
        [TERMINATION_NOT_HTTP] = {"picket checks this host's requests, and this is not HTTP",
                                  "to leave its other ports alone, add :443 to the host in its "
                                  "request rules and secrets"},
        [TERMINATION_OTHER_HOST] = {"the target, the TLS server name and the Host header differ, "
                                    "and picket checks the requests of one of them",
                                    "connect by the server's own name"},
        [TERMINATION_CA_REJECTED] = {"the client refused picket's certificate: it pins "
                                     "certificates, or has its own trust store",
                                     "have it trust the file in $SSL_CERT_FILE, or take the host "
                                     "out of the request rules and secrets"},
        [TERMINATION_UNVERIFIED] = {"the server's certificate can't be verified",
                                    "if a private CA signed it, list that in network.trustedCAs"},
        [TERMINATION_UNAVAILABLE] = {"this host's requests must be checked, and the proxy has no "
                                     "CA for it",
                                     "start the sandbox again; for `picket proxy`, set "
                                     "proxy.intercept"},
    };
    if (problem == TERMINATION_NOT_HTTP && termination->reasons & TERMINATE_FOR_GIT)
        return git_refusal("git rules name this host, and apply only to HTTP and the SSH gateway",
                           "set ssh.mode to \"gateway\" and use the system's ssh, or use HTTPS");
    return (struct verdict){.kind = KIND_URL,
                            .rule = termination->field,
                            .origin =
                                termination->rule ? termination->rule->origin : (struct origin){0},
                            .reason = texts[problem].reason,
                            .advice = texts[problem].advice};
}

struct verdict termination_check_sni(const struct net_rules *rules,
                                     const struct secret_set *secrets,
                                     const struct endpoint *target, const struct host *server_name)
{
    struct verdict verdict = net_check_sni(rules, target, server_name);
    if (!verdict_allows(&verdict) || !server_name || host_equal(server_name, &target->host))
        return verdict;
    struct termination named =
        termination_find(rules, secrets, &(struct endpoint){*server_name, target->port});
    return named.reasons ? termination_denial(&named, TERMINATION_OTHER_HOST) : verdict;
}
