/* Adding to a set of filesystem rules, for the modules that build one. A `model` gives everything
 * but the path. After adding, fs_set_sort makes the set fit to be asked. */
#pragma once

#include "policy/fs/fs_rules.h"

/* Adds a rule for an absolute path as it stands. The glob must last as long as the set. */
bool fs_set_add(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                struct fs_glob glob, struct error *error) MUST_USE;
/* Adds one for where the path leads, and one for its spelling at each link on the way. */
bool fs_set_add_resolved(struct fs_rules *rules, const struct fs_rule *model, const char *base,
                         struct fs_glob glob, struct error *error) MUST_USE;
/* Adds a pattern, braces and all, that is absolute or relative to a resolved `folder`. */
bool fs_set_add_pattern(struct fs_rules *rules, const struct fs_rule *model, const char *folder,
                        const char *pattern, struct error *error) MUST_USE;
bool fs_set_sort(struct fs_rules *rules, struct error *error) MUST_USE;
/* A model for a rule that no entry of the policy names. */
struct fs_rule fs_implied(enum fs_effect effect, unsigned rank, const char *field,
                          const char *text);
