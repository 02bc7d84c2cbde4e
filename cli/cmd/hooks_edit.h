/* `picket hooks print`, `install` and `uninstall`, which take the same flags. */
#pragma once

#include "cli/agents/agent.h"
#include "cli/cli.h"

struct hooks_options {
    bool chosen[AGENT_COUNT];
    struct policy_choice policy;
    const char *file;
    bool wrap, yes;
};

extern const struct option_spec hooks_option_table[AGENT_COUNT + 5];

int hooks_print(const struct invocation *invocation);
int hooks_install(const struct invocation *invocation);
int hooks_uninstall(const struct invocation *invocation);

#define HOOKS_SUBCOMMAND(word, text, function)                                                     \
    {                                                                                              \
        .name = "hooks " word, .summary = (text), .options = hooks_option_table,                   \
        .option_count = COUNT_OF(hooks_option_table),                                              \
        .options_size = sizeof(struct hooks_options), .run = (function)                            \
    }
