/* `picket hooks print`, `install` and `uninstall`, which take the same flags. */
#pragma once

#include "cli/agents/agent.h"
#include "cli/cli.h"

struct manage_options {
    bool chosen[AGENT_COUNT];
    struct policy_choice policy;
    const char *file;
    bool wrap, yes;
};

extern const struct option_spec manage_option_table[AGENT_COUNT + 5];

int manage_print(const struct invocation *invocation);
int manage_install(const struct invocation *invocation);
int manage_uninstall(const struct invocation *invocation);

#define MANAGE_SUBCOMMAND(word, text, function)                                                    \
    {                                                                                              \
        .name = "hooks " word, .summary = (text), .options = manage_option_table,                  \
        .option_count = COUNT_OF(manage_option_table),                                             \
        .options_size = sizeof(struct manage_options), .run = (function)                           \
    }
