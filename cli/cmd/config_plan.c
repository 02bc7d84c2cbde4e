/* `picket config plan`: what a run would enforce, for a person to check. It changes nothing. */
#include "base/text.h"
#include "cli/cli.h"
#include "cli/plan_print.h"
#include "launcher/features.h"
#include "launcher/seatbelt/profile.h"

struct config_plan_flags {
    struct policy_choice policy;
    const char *platform;
};

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct config_plan_flags, policy),
    {"platform", 0, OPTION_TEXT, offsetof(struct config_plan_flags, platform), "linux|macos",
     HINT_NONE, "With macos, print the Seatbelt profile"},
};

static int config_plan(const struct invocation *invocation)
{
    const struct config_plan_flags *options = invocation->options;
    struct policy_request request = {options->policy.settings, options->policy.template_name};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    bool profile = text_equal(options->platform, "macos");
    if (options->platform && !profile && !text_equal(options->platform, features_platform))
        return cli_error("a plan for Linux depends on its kernel, so it can be made only there");
    struct ruleset *ruleset = cli_load_ruleset(&request, false, &error);
    bool described = ruleset && (profile ? seatbelt_preview : plan_print)(ruleset, &out, &error);
    ruleset_free(ruleset);
    return described ? cli_print(&out) : cli_fail(&error);
}

const struct subcommand cmd_config_plan = {
    .name = "config plan",
    .summary = "Print what a run would enforce",
    SUBCOMMAND_OPTIONS(option_table, struct config_plan_flags),
    .run = config_plan,
};
