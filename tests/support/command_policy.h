/* Command and ssh rules for unit tests, built without a policy file. They are encoded and decoded
 * again, as they are on the way to the init. */
#pragma once

#include "policy/exec/command_check.h"

/* Lists have commas between their entries. An entry that starts with `!` is managed. */
struct command_words {
    const char *deny, *allow;
    const char *allow_hosts, *deny_hosts, *allow_remote, *deny_remote;
    struct opt_bool use_defaults;
    bool allow_all, inherit_deny;
};

struct command_policy {
    struct policy policy;
    struct buffer encoded, message;
    struct command_rules *commands;
    struct ssh_rules *ssh;
    struct command_context context;
    struct command_finding finding;
};

void command_policy_make(struct command_policy *made, struct command_words words);
void command_policy_free(struct command_policy *made);
#define COMMAND_POLICY(name, ...)                                                                  \
    __attribute__((cleanup(command_policy_free))) struct command_policy name;                      \
    command_policy_make(&(name), (struct command_words){__VA_ARGS__})

/* The message for a script, or "" if it is allowed. */
const char *refusal_of(struct command_policy *policy, const char *script);
/* Fails the test unless every script in a NULL-terminated array is allowed, or denied, as given. */
void expect_scripts(struct command_policy *policy, bool allowed, const char *const *scripts);
#define ALLOWS(policy, ...)                                                                        \
    expect_scripts(&(policy), true, (const char *const[]){__VA_ARGS__, NULL})
#define DENIES(policy, ...)                                                                        \
    expect_scripts(&(policy), false, (const char *const[]){__VA_ARGS__, NULL})

/* The next number below `limit` from a seeded sequence. */
unsigned next_below(uint64_t *seed, unsigned limit);
#define PICK(seed, array) (array)[next_below(seed, COUNT_OF(array))]
/* Runs a shell on a script in the current folder, and appends what it prints. */
void run_in_shell(const char *shell, const char *script, struct buffer *out);
void write_text(const char *path, const char *text);
/* For cmocka's group setup: moves to a new, empty folder. */
int enter_scratch_folder(void **state);
