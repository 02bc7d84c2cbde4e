/* Java ignores HTTP_PROXY, and takes its proxy from system properties. */
#pragma once

#include "netns/variables.h"

/* Adds a variable that gives those properties to every JVM. It is for a sandbox whose only way out
 * is the proxy, since Java prints a line when it finds the variable. */
void java_proxy_variable(const struct ruleset *ruleset, const struct proxy_access *access,
                         struct strvec *out);
