/* The denies that depend on more than a path: on what the run has made, on what git tracks, and on
 * what the write is for. A deny that a user wrote never lapses. */
#pragma once

#include "policy/fs/fs_rules.h"

/* Whether the deny, which matches the first `matched` bytes of the path, doesn't apply there. */
bool fs_has_lapsed(const struct fs_rules *rules, const struct fs_rule *deny, const char *path,
                   size_t matched, const struct fs_history *history);
/* The flags that a deny gets because a template wrote it. */
unsigned fs_template_flags(const struct fs_rule *deny);
/* The history of a run that is about to start, on a system that has the broker. */
const struct fs_history *fs_history_at_start(void);
