/* The broker's side of the protections that depend on git: it says what a refused write is for, so
 * that the rules can be asked again, and does what must precede the write. */
#pragma once

#include "launcher/init/broker/target.h"

/* Whether a file of git's from before the run would be protected at this path. */
bool git_guard_protects(const struct broker *broker, const char *path);
/* Whether the file can be read as a config, and has only keys that are known to be harmless. */
bool git_guard_config_is_plain(const struct broker *broker, int folder, const char *name);

enum fs_purpose git_guard_purpose(const struct notification *call, const struct target *target);
/* Whether the target would put a new gitdir in the place of one that the run has been removing. */
bool git_guard_refuses_entry(const struct notification *call, const struct target *target,
                             struct verdict *verdict);
/* Call it before an allowed write. `parent` is the target's folder on the host. Returns 0 or an
 * errno. */
int git_guard_prepare(const struct notification *call, const struct target *target,
                      enum fs_purpose purpose, int parent) MUST_USE;
/* Whether a rename or a link would forge an old .git, or put a repository in a submodule's place.
 */
bool git_guard_refuses_move(const struct notification *call, const struct target *from,
                            const struct target *to, struct verdict *verdict);
/* Gives a notice if a file just renamed into `parent` is a new repository's config, with keys that
 * are not known to be harmless. */
void git_guard_review_config(const struct notification *call, const char *path, int parent);
