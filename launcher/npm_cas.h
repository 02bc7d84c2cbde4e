/* npm's `cafile` and `ca` settings replace Node's CAs, and with them the run's. Only the variable
 * npm_config_cafile overrides them, but with it Node parses the whole bundle for each connection.
 * So a run sets that variable only if npm's configuration has CAs of its own. */
#pragma once

#include "proxy/secrets/trusted_roots.h"

/* Returns whether the configuration of npm, pnpm or Yarn 1 may name CAs, and adds each `cafile` to
 * `roots`. */
bool npm_cas_find(const struct ruleset *ruleset, struct trusted_roots *roots);
