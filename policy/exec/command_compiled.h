/* Declarations shared by the files that check commands. */
#pragma once

#include "policy/exec/command_views.h"

#define DEFAULTS_FIELD "command.useDefaults"
#define DEFAULT_DD "dd if="

struct command_rules {
    struct policy_command section;
    struct pattern_list deny; /* the managed entries first, the defaults last */
    struct pattern_list allow;
    bool spares_git_push;
    struct arena arena;
};

/* Returns the first single-command pattern in the list that matches the view, or NULL. The caller
 * must handle `*` itself. */
const struct command_pattern *patterns_find(const struct pattern_list *list,
                                            const struct command_view *view, enum match_mode mode);
/* The list's first `*`, or NULL. */
const struct command_pattern *patterns_everything(const struct pattern_list *list);
/* Searches a script for a pipeline pattern or a plain-text pattern. Returns the index of the first
 * command that completes a match, or SHELL_NO_PARENT. `text` is the script's source, and may be
 * NULL. */
size_t pattern_find_in_script(const struct command_pattern *pattern, struct shell_script *script,
                              const char *text);

/* These fill in a denial, and return false. */
bool finding_refuse(struct command_finding *finding, const char *field, const char *reason,
                    const char *advice);
bool finding_deny(struct command_finding *finding, const struct command_pattern *pattern,
                  enum verdict_grant grant);
