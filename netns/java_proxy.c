#include "netns/java_proxy.h"

#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include <string.h>

static bool is_taken(const struct ruleset *ruleset, const char *name)
{
    const struct rule_list *set = &ruleset->policy->env.set;
    for (size_t i = 0; i < set->count; i++)
        if (text_starts(set->items[i].text, name) && set->items[i].text[strlen(name)] == '=')
            return true;
    return context_variable(&ruleset->context, name) != NULL;
}

/* The user's own value is neither replaced nor copied, as the policy may hide it. Only Java 9 and
 * later read the second variable. */
static const char *free_variable(const struct ruleset *ruleset)
{
    static const char *const names[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!is_taken(ruleset, names[i]))
            return names[i];
    return NULL;
}

/* The JVM itself doesn't read the login. Gradle and other programs do, by convention. */
static void add_scheme(struct buffer *options, const char *scheme,
                       const struct proxy_access *access)
{
    buffer_printf(options, "-D%s.proxyHost=127.0.0.1 -D%s.proxyPort=%u ", scheme, scheme,
                  access->http_port);
    if (access->password[0])
        buffer_printf(options, "-D%s.proxyUser=" PROXY_USER " -D%s.proxyPassword=%s ", scheme,
                      scheme, access->password);
}

void java_proxy_variable(const struct ruleset *ruleset, const struct proxy_access *access,
                         struct strvec *out)
{
    const char *name = free_variable(ruleset);
    AUTO_BUFFER struct buffer options = {0};
    if (!name)
        return;
    add_scheme(&options, "http", access);
    add_scheme(&options, "https", access);
    /* By default the JVM sends no password for a tunnel. */
    if (access->password[0])
        buffer_add_text(&options, "-Djdk.http.auth.tunneling.disabledSchemes= ");
    /* Java would dial ::ffff:127.0.0.1, which is not localhost to Seatbelt. */
    if (fs_platform.shares_loopback)
        buffer_add_text(&options, "-Djava.net.preferIPv4Stack=true ");
    /* For Maven 3.9. */
    buffer_add_text(&options, "-Daether.connector.http.useSystemProperties=true");
    out->failed |= options.failed;
    strvec_printf(out, "%s=%s", name, buffer_text(&options));
}
