/* The subcommands that agents call: one event on standard input, and one reply. */
#pragma once

#include "cli/agents/agent.h"
#include "cli/cli.h"

/* The status that every agent takes for a denial. Any other failure would let the call go ahead. */
#define HOOK_STATUS_DENIED 2

struct hook_options {
    struct policy_choice policy;
    bool wrap;
};

extern const struct option_spec hook_option_table[3];

int hook_main(const struct invocation *invocation);

#define HOOK_SUBCOMMAND(flag, title)                                                               \
    {                                                                                              \
        .name = (flag), .summary = "The hook that " title " calls; see `hooks install`",           \
        .options = hook_option_table, .option_count = COUNT_OF(hook_option_table),                 \
        .options_size = sizeof(struct hook_options), .usage_status = HOOK_STATUS_DENIED,           \
        .run = hook_main                                                                           \
    }
