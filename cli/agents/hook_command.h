/* The text that goes into an agent's settings, and into its replies. */
#pragma once

#include "cli/agents/agent.h"
#include "cli/cli.h"

/* The flags of a hook. */
struct hook_options {
    struct policy_choice policy;
    bool wrap;
    struct strvec passed_tools; /* globs of the unknown tools that are not judged */
};

// clang-format off
/* The rows of an option table, for a `struct hook_options` at this offset in the options. */
#define HOOK_OPTIONS(offset)                                                                       \
    {"wrap", 0, OPTION_FLAG, (offset) + offsetof(struct hook_options, wrap),                       \
     .help = "Run commands in the sandbox, for Codex, Devin and Hermes too"},                      \
    {"pass-tool", 0, OPTION_LIST, (offset) + offsetof(struct hook_options, passed_tools), "GLOB",  \
     HINT_NONE, "Don't judge these tools, if they are ones that picket doesn't know"}
// clang-format on

/* Makes the path of the choice's file absolute, in `storage`. */
bool hook_command_pin(struct policy_choice *choice, char storage[PATH_MAX], struct error *error)
    MUST_USE;
/* Adds the flags that choose the policy, each after a space and quoted for a shell. */
void hook_command_add_policy(struct policy_choice choice, struct buffer *out);
/* Adds the words that run the agent's hook. `called` is the name that picket was called by. */
void hook_command_words(const struct agent *agent, const struct context *context,
                        const char *called, const struct hook_options *options, struct strvec *out);
/* Whether a command runs the agent's hook, through any program and with any flags. */
bool hook_command_is_ours(const struct agent *agent, const char *command);
/* Adds one entry for the agent's settings, in that file's syntax. */
void hook_command_add_entry(const struct agent *agent, const struct registration *registration,
                            const struct strvec *words, struct buffer *out);
/* Copies `pattern` with `first` for its first %s and `later` for any other. */
void hook_command_fill(const char *pattern, const char *first, const char *later,
                       struct buffer *out);
