/* Symlinks that redirect a grant or an exception. A repository can hold `dist -> ..`, and a sandbox
 * can leave `~/.cache/tool -> ~` for the next run, so such a symlink is input, like a project's
 * policy. Unless it lies in a folder that is known to be safe, or stays inside the place where it
 * lies, it is followed only with the user's consent.
 *
 * A consent is an empty file in the folder `links` of picket's state, named by the SHA-256 of three
 * lines: the field, the symlink and the target. */
#pragma once

#include "policy/fs/fs_build.h"

/* Checks the rules from index `first` on, which must be those of one path: its spelling at each
 * symlink, then its target. Lists a redirect, and drops the rules unless there is consent. */
bool fs_redirect_check(struct fs_build *build, size_t first) MUST_USE;
/* Gives or takes back the consent. It holds for rules that are built afterwards. */
bool fs_redirect_consent(const struct context *context, const struct fs_redirect *redirect,
                         bool given, struct error *error) MUST_USE;
