/* The policy's command section, compiled for policy/exec/command_check.h. The rules borrow the
 * policy, or the bytes that they were decoded from. Uses libc alone, so that the sandbox's init
 * runs the same code as the host. */
#pragma once

#include "base/strvec.h"
#include "policy/core/verdict.h"

enum command_reach {
    REACH_DESCENDANTS,         /* where the system allows it */
    REACH_DESCENDANTS_OR_FAIL, /* runtimeExecPolicy "argv" */
    REACH_START,               /* "path": before the start, and by masking programs */
};

struct command_rules *command_rules_build(const struct policy_command *section,
                                          struct error *error);
/* Lifts the templates' deny of `git push` in a sandbox, where git.push judges each push. */
void command_rules_spare_git_push(struct command_rules *rules);
void command_rules_free(struct command_rules *rules);
void command_rules_encode(const struct command_rules *rules, struct buffer *out);
struct command_rules *command_rules_decode(struct cursor *in, struct error *error);

/* One of the default denies, or NULL past the last. `wanted` is command.useDefaults. */
const char *command_rules_default(const struct opt_bool *wanted, size_t index);
enum command_reach command_rules_reach(const struct command_rules *rules);
/* Whether there is any deny, the defaults included. */
bool command_rules_deny_any(const struct command_rules *rules);
/* Adds the programs that are denied whatever their arguments, and that no allow names: each a base
 * name, a prefix that ends in `*`, or an absolute path if the rule gave one. */
void command_rules_denied_programs(const struct command_rules *rules, bool with_defaults,
                                   struct strvec *out);
/* Whether command.acceptSharedBinaryCannotRuntimeDeny lists a program of this base name. */
bool command_rules_accept_shared(const struct command_rules *rules, const char *name);
/* Returns the first entry of command.deny that masking those programs would not enforce, or
 * NULL. */
const struct rule *command_rules_beyond_programs(const struct command_rules *rules);
