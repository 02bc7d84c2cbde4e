/* What an exception or a command.allow would lift besides the deny that is in the user's way. An
 * exception on a folder outranks the narrower denies of parents and templates and the protected
 * names, and an allowed command beats every deny. */
#pragma once

#include "policy/fs/fs_rules.h"
#include "policy/ruleset.h"

/* Adds a glob, relative to the exception's base, for each deny that it lifts on something inside.
 * Unless `is_folder`, only denies that name a path there count, not globs that reach into it.
 * Written beside the exception, these globs keep the denies in force. */
void collateral_paths(const struct fs_rules *rules, const struct fs_rule *exception, bool is_folder,
                      struct strvec *out);
/* Gives the verdict on a write that the built-in protections give without the policy's denies. Its
 * strings are copied to `arena`. */
bool collateral_protection(const struct ruleset *ruleset, const char *path, struct arena *arena,
                           struct verdict *verdict, struct error *error) MUST_USE;
/* Sets `found` to an entry of command.deny that doesn't match `command` itself, but does match it
 * with further arguments, or to NULL. */
bool collateral_command(const struct ruleset *ruleset, const char *command,
                        const struct rule **found, struct error *error) MUST_USE;
