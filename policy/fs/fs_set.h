/* Functions for the modules that build a set of filesystem rules. A `model` is a rule that supplies
 * everything but the path. After adding rules, call fs_set_sort before querying the set. */
#pragma once

#include "policy/fs/fs_rules.h"

/* Adds a rule for an absolute path, without resolving it. The glob must live as long as the set. */
bool fs_set_add(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                struct fs_glob glob, struct error *error) MUST_USE;
/* Adds a rule for the resolved path, and one for the path as spelled at each symlink on the way. */
bool fs_set_add_resolved(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                         struct fs_glob glob, struct error *error) MUST_USE;
/* Adds a pattern, which may contain braces. It is absolute, or relative to the resolved
 * `folder`. */
bool fs_set_add_pattern(struct fs_rules *rules, const struct fs_rule *model, const char *folder,
                        const char *pattern, struct error *error) MUST_USE;
bool fs_set_sort(struct fs_rules *rules, struct error *error) MUST_USE;
/* Frees what a set holds, but not the struct itself. */
void fs_set_release(struct fs_rules *rules);
/* A model for a rule that no entry of the policy names. */
struct fs_rule fs_implied(enum fs_effect effect, unsigned rank, const char *field,
                          const char *text);
