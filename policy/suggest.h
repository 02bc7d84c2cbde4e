/* Suggests the `picket allow` command that lifts a denial: the narrowest grant that works, for the
 * policy file that the ruleset came from. It reads the filesystem, but changes nothing. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* How network.allowUnixSockets names the SSH agent's socket. */
#define SUGGEST_AGENT "$SSH_AUTH_SOCK"

/* Whether the path is that of the SSH agent's socket. */
bool suggest_is_agent(const struct context *context, const char *path);
/* Whether a refused write would be granted if relative paths started at the project's root. */
bool suggest_workspace(const struct ruleset *ruleset, const struct record *record);
/* The absolute path that a grant should name for a refused read or write. False if there is none
 * that `picket allow` would take. */
bool suggest_path(const struct ruleset *ruleset, const struct record *record, char out[PATH_MAX]);
/* Appends an absolute path as a policy would spell it: relative or under ~ where possible, and with
 * glob characters escaped. */
void suggest_spell_path(const struct context *context, const char *path, struct buffer *out);
/* The value to grant, as a policy would spell it. Nothing if no grant would help. */
void suggest_value(const struct ruleset *ruleset, const struct record *record, struct buffer *out);
/* Appends the command that grants a value, quoted for a shell. If there is no file to store the
 * grant in, suggests the --allow flag instead. */
void suggest_command(const struct ruleset *ruleset, enum verdict_grant grant, const char *value,
                     struct buffer *out);
/* What to do when there is no value to grant, or NULL. */
const char *suggest_advice(const struct verdict *verdict);
/* Advice to trust the policy, if the denial may come of grants that await that. Otherwise NULL. */
const char *suggest_trust(const struct ruleset *ruleset, const struct verdict *verdict);
/* Appends the command that lifts a denial. If there is none, appends its advice, if any. */
void suggest_for_denial(const struct ruleset *ruleset, const struct record *record,
                        struct buffer *out);

/* The file or template that was chosen, as opposed to those that it extends; NULL if none was. */
const struct policy_source *suggest_source(const struct ruleset *ruleset);
/* The --settings and --template that chose it. */
struct policy_request suggest_request(const struct ruleset *ruleset);
/* Adds those flags, each after a space and quoted for a shell. */
void suggest_add_policy_flags(const struct ruleset *ruleset, struct buffer *out);
/* Whether there is a file in which `picket allow` would store a grant for this ruleset. */
bool suggest_can_store(const struct ruleset *ruleset);
/* A sentence on where writing is allowed, with control characters escaped. An unsandboxed writer
 * doesn't have the sandbox's $TMPDIR. */
void suggest_describe_writable(const struct ruleset *ruleset, bool unsandboxed, struct buffer *out);
/* An absolute path for a person to read: under ~ where it can be, with control characters escaped.
 */
void suggest_show_path(const struct context *context, const char *path, struct buffer *out);
