/* git saves a config by filling config.lock and renaming it. For a protected config, the broker
 * compares the keys at that rename. Functions that return an int give 0 or an errno. */
#pragma once

#include "launcher/init/broker/target.h"

bool git_config_is_lock(const char *name);
/* Whether the rename puts the run's own lock onto a config that is protected, and otherwise
 * writable. */
bool git_config_is_saved_by(const struct notification *call, const struct target *from,
                            const struct target *to);
int git_config_save(const struct notification *call, const struct target *from,
                    const struct target *to) MUST_USE;
/* Runs `remove` for a lock, unless it is protected and has become somebody else's meanwhile. */
int git_config_unlock(const struct notification *call, const struct target *lock, int parent,
                      int (*remove)(const struct notification *, const struct target *, int))
    MUST_USE;
