/* `picket trust`: accepts the project's policy as it stands, and the symlinks under its grants. */
#include "policy/trust/trust.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/live/policy_change.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/rule_list.h"

struct trust_flags {
    struct policy_choice policy;
    bool revoke, show;
};

static const struct option_spec options[] = {
    POLICY_OPTIONS(struct trust_flags, policy),
    {"show", 0, OPTION_FLAG, offsetof(struct trust_flags, show),
     .help = "Only list what is not yet trusted, and exit with 1 if there is any"},
    {"revoke", 0, OPTION_FLAG, offsetof(struct trust_flags, revoke), .help = "Revoke the trust"},
};

static int show_pending(struct ruleset *ruleset)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!trust_migrate_links(ruleset, &error) || !trust_pending(ruleset, &findings, &error) ||
        !trust_pending_links(ruleset, &findings, &error))
        return cli_fail(&error);
    rule_list_print(&findings.notes, "", &out);
    return cli_print(&out) || findings.notes.count;
}

static bool accept_all(struct ruleset *ruleset, struct trust_findings *findings,
                       struct error *error)
{
    if (!trust_review(ruleset, findings, error) || !trust_pending_links(ruleset, findings, error) ||
        !trust_accept_links(ruleset, error))
        return false;
    bool links_alone = !policy_project(ruleset->policy) && ruleset->filesystem->redirect_count;
    return links_alone || trust_accept(ruleset, error);
}

static int change_trust(struct ruleset *ruleset, bool revoke)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer out = {0};
    const struct policy_source *project = policy_project(ruleset->policy);
    struct error error;
    if (revoke ? !trust_revoke(ruleset, &error) : !accept_all(ruleset, &findings, &error))
        return cli_fail(&error);
    buffer_add_text(&out, revoke ? "No longer trusted: " : "Trusted until it changes: ");
    text_add_printable(&out, project ? project->name : "each symlink under a grant");
    buffer_add_char(&out, '\n');
    rule_list_print(&findings.notes, "  ", &out);
    if (project && !revoke)
        policy_change_announce(&(struct policy_change){project->name}, &ruleset->context, &out);
    return cli_print(&out);
}

static int run_trust(const struct invocation *invocation)
{
    const struct trust_flags *chosen = invocation->options;
    const struct policy_request request = {chosen->policy.settings, chosen->policy.template_name};
    struct error error;
    if (chosen->show && chosen->revoke)
        return cli_error("--show and --revoke can't be used together");
    struct ruleset *ruleset = cli_load_ruleset(&request, false, &error);
    if (!ruleset)
        return cli_fail(&error);
    int status = chosen->show ? show_pending(ruleset) : change_trust(ruleset, chosen->revoke);
    ruleset_free(ruleset);
    return status;
}

const struct subcommand cmd_trust = {
    .name = "trust",
    .summary = "Trust this project's policy in its current form",
    .options = options,
    .option_count = COUNT_OF(options),
    .options_size = sizeof(struct trust_flags),
    .run = run_trust,
};
