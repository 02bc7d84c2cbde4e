#include "netns/variables.h"

#include "base/text.h"
#include "policy/net/proxy_url.h"
#include <string.h>
#include <strings.h>
#include <sys/random.h>

enum value {
    VALUE_HTTP,
    VALUE_SOCKS,
    VALUE_DIRECT
};

/* Python prefers the lower-case names, and httpx refuses to start if all_proxy is SOCKS. */
static const struct {
    const char *name;
    enum value value;
} our_variables[] = {
    {"HTTP_PROXY", VALUE_HTTP},  {"http_proxy", VALUE_HTTP}, {"HTTPS_PROXY", VALUE_HTTP},
    {"https_proxy", VALUE_HTTP}, {"ALL_PROXY", VALUE_SOCKS}, {"all_proxy", VALUE_HTTP},
    {"NO_PROXY", VALUE_DIRECT},  {"no_proxy", VALUE_DIRECT},
};

/* Proxy variables that are removed, in any letter case. A tool prefers its own variable to the
 * general ones, and so would try a proxy that it can't reach. */
static const char *const foreign_variables[] = {
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "ftp_proxy",
    "ftps_proxy",
    "grpc_proxy",
    "no_grpc_proxy",
    "rsync_proxy",
    "socks_proxy",
    "socks5_proxy",
    "ws_proxy",
    "wss_proxy",
    "cargo_http_proxy",
    "global_agent_http_proxy",
    "global_agent_https_proxy",
    "global_agent_no_proxy",
    "npm_config_proxy",
    "npm_config_http_proxy",
    "npm_config_https_proxy",
    "npm_config_noproxy",
    "pip_proxy",
    "yarn_proxy",
    "yarn_http_proxy",
    "yarn_https_proxy",
    "proxy_password",
    "http_proxy_pass",
    "http_proxy_password",
    "https_proxy_pass",
    "https_proxy_password",
    "cloudsdk_proxy_password",
};

static bool is_ours(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(our_variables); i++)
        if (strcmp(name, our_variables[i].name) == 0)
            return true;
    return false;
}

/* An application's TRUST_PROXY=1 or API_PROXY=http://localhost:8080 is left alone. */
static bool is_foreign(const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(foreign_variables); i++)
        if (strcasecmp(name, foreign_variables[i]) == 0)
            return true;
    const char *last_word = strrchr(name, '_');
    return strcasecmp(last_word ? last_word + 1 : name, "proxy") == 0 && strchr(value, '@');
}

static void add_removals(const char *const *environment, struct strvec *out)
{
    for (; environment && *environment; environment++) {
        char name[256];
        size_t length = strcspn(*environment, "=");
        if (length >= sizeof name)
            continue;
        memcpy(name, *environment, length);
        name[length] = '\0';
        if (!is_ours(name) && is_foreign(name, *environment + length))
            strvec_add(out, name);
    }
}

void proxy_variables(const char *const *environment, const struct proxy_access *access,
                     struct strvec *out)
{
    char login[sizeof PROXY_USER + sizeof access->password + 1] = "";
    if (access->password[0])
        text_format(login, sizeof login, PROXY_USER ":%s@", access->password);
    add_removals(environment, out);
    for (size_t i = 0; i < COUNT_OF(our_variables); i++) {
        if (our_variables[i].value == VALUE_HTTP)
            strvec_printf(out, "%s=http://%s127.0.0.1:%u", our_variables[i].name, login,
                          access->http_port);
        else if (our_variables[i].value == VALUE_SOCKS)
            strvec_printf(out, "%s=socks5h://%s127.0.0.1:%u", our_variables[i].name, login,
                          access->socks_port);
        else
            strvec_printf(out, "%s=localhost,127.0.0.1,::1,0.0.0.0%s%s", our_variables[i].name,
                          access->own_name ? "," : "", access->own_name ? access->own_name : "");
    }
}

static bool has_login(const char *url)
{
    return url && strchr(url, '@');
}

static bool holds_parents_password(const struct ruleset *ruleset)
{
    const struct policy_network *network = &ruleset->policy->network;
    AUTO_STRVEC struct strvec referred = {0};
    proxy_secret_variables(ruleset->policy, &referred);
    bool holds = referred.failed || has_login(network->parent_proxy.text) ||
                 has_login(network->upstream_proxy.text);
    for (size_t i = 0; i < referred.count; i++)
        holds |= has_login(context_variable(&ruleset->context, referred.items[i]));
    for (size_t i = 0; i < COUNT_OF(our_variables); i++)
        holds |= has_login(context_variable(&ruleset->context, our_variables[i].name));
    return holds;
}

bool proxy_access_lock(struct proxy_access *access, struct error *error)
{
    uint8_t random[sizeof access->password / 2];
    if (getentropy(random, sizeof random) != 0)
        return fail_errno(error, "can't make a password for the proxy");
    for (size_t i = 0; i < sizeof random; i++)
        text_format(access->password + 2 * i, 3, "%02x", random[i]);
    return true;
}

bool proxy_access_protect(struct proxy_access *access, const struct ruleset *ruleset,
                          struct error *error)
{
    return !holds_parents_password(ruleset) || proxy_access_lock(access, error);
}
