/* What a run with package rules needs on the host: a word on the malware list, and the project's
 * private caches. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

/* Call it before the sandbox starts. It empties caches that hold a version which is now refused. */
bool package_setup_prepare(const struct ruleset *ruleset, const struct sink *sink,
                           struct error *error) MUST_USE;
/* Adds the variables, as NAME=value, that lead package managers to the private caches. */
bool package_setup_variables(const struct ruleset *ruleset, struct strvec *variables,
                             struct error *error) MUST_USE;
