#include "netns/java_proxy.h"

#include "base/text.h"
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

void java_proxy_variable(const struct ruleset *ruleset, const struct proxy_access *access,
                         struct strvec *out)
{
    const char *name = free_variable(ruleset);
    /* The JVM has no property for a password. The last property is for Maven 3.9. */
    if (name && !access->password[0])
        strvec_printf(out,
                      "%s=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%u "
                      "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%u "
                      "-Daether.connector.http.useSystemProperties=true",
                      name, access->http_port, access->http_port);
}
