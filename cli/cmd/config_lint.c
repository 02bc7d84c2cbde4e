/* `picket config lint`: a line for each finding, and exit status 1 if there is any. */
#include "cli/cli.h"
#include "policy/load/rule_list.h"
#include "policy/tools/lint.h"

struct config_lint_flags {
    struct policy_choice policy;
};

static const struct option_spec options[] = {POLICY_OPTIONS(struct config_lint_flags, policy)};

static int config_lint_main(const struct invocation *invocation)
{
    const struct policy_choice *choice =
        &((const struct config_lint_flags *)invocation->options)->policy;
    AUTO_BUFFER struct buffer out = {0};
    struct rule_list findings = {0};
    struct arena arena = {0};
    struct error error;
    struct ruleset *ruleset = cli_load_ruleset(
        &(struct policy_request){choice->settings, choice->template_name}, true, &error);
    if (!ruleset)
        return cli_fail(&error);
    out.failed = !lint_ruleset(ruleset, &findings, &arena);
    rule_list_print(&findings, "", &out);
    arena_free(&arena);
    ruleset_free(ruleset);
    return cli_print(&out) || findings.count;
}

const struct subcommand cmd_config_lint = {
    .name = "config lint",
    .summary = "Find grants that are too wide and rules that do nothing",
    SUBCOMMAND_OPTIONS(options, struct config_lint_flags),
    .run = config_lint_main,
};
