/* `picket config show`: the merged policy on standard output, and its sources on standard error. */
#include "cli/cli.h"
#include "policy/tools/show.h"
#include <stdio.h>

struct config_show_flags {
    struct policy_choice policy;
};

static const struct option_spec options[] = {POLICY_OPTIONS(struct config_show_flags, policy)};

static int config_show_main(const struct invocation *invocation)
{
    const struct policy_choice *choice =
        &((const struct config_show_flags *)invocation->options)->policy;
    struct policy_request request = {choice->settings, choice->template_name};
    struct error error;
    struct ruleset *ruleset = cli_load_ruleset(&request, false, &error);
    if (!ruleset)
        return cli_fail(&error);
    AUTO_BUFFER struct buffer sources = {0};
    AUTO_BUFFER struct buffer json = {0};
    show_sources(ruleset->policy, &sources);
    show_policy(ruleset->policy, &json);
    ruleset_free(ruleset);
    (void)fprintf(stderr, "Active config chain:\n%s", buffer_text(&sources));
    return cli_print(&json);
}

const struct subcommand cmd_config_show = {
    .name = "config show",
    .summary = "Print the merged policy, and where it comes from",
    SUBCOMMAND_OPTIONS(options, struct config_show_flags),
    .run = config_show_main,
};
