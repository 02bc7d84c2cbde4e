/* Prepares a recorded run on the host. The plan that the init gets holds, in order: the project's
 * folder in the store (a string), history.maxSize and history.keepDays (64 bits each), and two sets
 * of filesystem rules, whose write grants are the excluded paths and the builds' output. */
#pragma once

#include "policy/core/record.h"
#include "policy/fs/fs_rules.h"
#include "policy/ruleset.h"

/* Finds the folder that holds the runs of the context's project. It need not exist. */
bool history_store_find(const struct context *context, char store[PATH_MAX], struct error *error)
    MUST_USE;
/* Makes that folder too, and resolves the symlinks in its path. */
bool history_store_make(const struct context *context, char store[PATH_MAX], struct error *error)
    MUST_USE;
/* Makes the empty store, if this user can. A sandbox can mask only what exists when it starts, and
 * a later run may record while it lasts. */
void history_store_reserve(const struct context *context);
/* Builds a set whose write grants are the agents' own state. Release it even after a failure. */
bool history_agent_state(const struct context *context, struct fs_rules *set, struct error *error)
    MUST_USE;

uint64_t history_max_size(const struct policy *policy);
bool history_plan_encode(const struct ruleset *ruleset, const char *store, struct buffer *out,
                         struct error *error) MUST_USE;
/* For a run that can't be recorded. This is an error under --record, and otherwise a fallback. */
bool history_plan_give_up(const struct policy *policy, const char *cause, const struct sink *sink,
                          struct error *error) MUST_USE;
