/* npm treats a ~/.npmrc that it can't read as empty, and then asks the public registry for the
 * user's private packages. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Warns if the policy hides an ~/.npmrc that names a registry which the command won't learn of from
 * the project's .npmrc or from env.set. */
void npm_registry_warn_if_hidden(const struct ruleset *ruleset, const struct sink *sink);
/* Under packages.readOnly, warns if ~/.npmrc shows the command a token that no secret masks. */
void npm_registry_warn_of_tokens(const struct ruleset *ruleset, const struct sink *sink);
