#include "policy/load/project_proxy.h"

#include "base/text.h"
#include "policy/core/verdict.h"
#include "policy/fs/fs_glob.h"
#include "policy/net/domain_set.h"
#include "policy/net/proxy_url.h"
#include <string.h>

/* A proxy's setting, under review. */
struct proxy_use {
    const struct policy *policy;
    const char *field;
    const struct rule *url;
    struct error *error;
};

static bool fail_denied(const struct proxy_use *use, const char *subject, const char *field,
                        const struct rule *deny)
{
    AUTO_BUFFER struct buffer text = {0};
    origin_describe(&use->url->origin, &text);
    buffer_printf(&text, ": %s uses %s, against %s \"%s\" %sat ", use->field, subject, field,
                  deny->text, origin_is_always(&deny->origin) ? "under \"always\" " : "");
    origin_describe(&deny->origin, &text);
    return fail(use->error, "%s; delete it from the project's policy", buffer_text(&text));
}

static bool check_variables(const struct proxy_use *use)
{
    AUTO_STRVEC struct strvec names = {0};
    const struct rule_list *denies = &use->policy->env.deny;
    proxy_url_variables(use->url->text, &names);
    for (size_t i = 0; i < denies->count && denies->items[i].origin.managed; i++) {
        AUTO_STRVEC struct strvec globs = {0};
        if (!glob_expand_braces(denies->items[i].text, &globs, use->error))
            return false;
        names.failed |= globs.failed;
        for (size_t j = 0; j < globs.count; j++)
            for (size_t k = 0; k < names.count; k++)
                if (glob_part_matches(globs.items[j], names.items[k], strlen(names.items[k]), true))
                    return fail_denied(use, names.items[k], "env.deny", &denies->items[i]);
    }
    return !names.failed || fail_memory(use->error);
}

static bool check_domains(const struct proxy_use *use, const struct endpoint *proxy)
{
    const struct rule_list *denies = &use->policy->network.denied_domains;
    struct domain_set set = {0};
    struct domain_match match = {0};
    struct domain_pattern pattern;
    bool built = true;
    for (size_t i = 0; built && i < denies->count && denies->items[i].origin.managed; i++)
        built =
            domain_pattern_parse(&pattern, denies->items[i].text, use->error) &&
            (domain_set_add(&set, &pattern, &denies->items[i], true) || fail_memory(use->error));
    domain_set_match(&set, proxy->host.text, proxy->port, &match);
    bool passed = built && (!match.deny || fail_denied(use, proxy->host.text,
                                                       "network.deniedDomains", match.deny));
    domain_set_free(&set);
    return passed;
}

static bool check_proxy(const struct proxy_use *use, const struct context *context)
{
    const struct policy_source *source = policy_source_of(use->policy, &use->url->origin);
    struct proxy_url url;
    struct error later; /* a URL that doesn't parse is reported when the proxy starts */
    if (!proxy_url_is_set(use->url->text) || !source || source->of_user || use->url->origin.managed)
        return true;
    return check_variables(use) && (!proxy_url_parse(&url, use->url->text, context, &later) ||
                                    check_domains(use, &url.endpoint));
}

/* Rules on addresses need no check here: beside them, no such proxy is used at all. */
bool project_proxy_check(const struct policy *policy, const struct context *context,
                         struct error *error)
{
    const struct policy_network *network = &policy->network;
    const struct proxy_use parent = {policy, "network.parentProxy", &network->parent_proxy, error};
    const struct proxy_use upstream = {policy, "network.upstreamProxy", &network->upstream_proxy,
                                       error};
    return check_proxy(&parent, context) && check_proxy(&upstream, context);
}
