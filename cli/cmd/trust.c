/* `picket trust`: accepts the project's policy as it stands. */
#include "policy/trust/trust.h"
#include "base/text.h"
#include "cli/cli.h"
#include "policy/load/rule_list.h"

struct trust_flags {
    bool revoke, show;
};

static const struct option_spec options[] = {
    {"show", 0, OPTION_FLAG, offsetof(struct trust_flags, show),
     .help = "Only list what is yet to be accepted, and exit 1 if anything is"},
    {"revoke", 0, OPTION_FLAG, offsetof(struct trust_flags, revoke), .help = "Take the trust back"},
};

static int show_pending(const struct ruleset *ruleset)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!trust_pending(ruleset, &findings, &error))
        return cli_fail(&error);
    rule_list_print(&findings.notes, "", &out);
    return cli_print(&out) || findings.notes.count;
}

static int change_trust(const struct ruleset *ruleset, bool revoke)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (revoke ? !trust_revoke(ruleset, &error)
               : !trust_review_run(ruleset, &findings, &error) || !trust_accept(ruleset, &error))
        return cli_fail(&error);
    text_add_line(&out, revoke ? "No longer trusted: " : "Trusted until it changes: ",
                  trust_review_project(ruleset->policy)->name);
    rule_list_print(&findings.notes, "  ", &out);
    return cli_print(&out);
}

static int trust_main(const struct invocation *invocation)
{
    const struct trust_flags *chosen = invocation->options;
    struct error error;
    if (chosen->show && chosen->revoke)
        return cli_error("--show and --revoke don't go together");
    struct ruleset *ruleset = cli_load_ruleset(&(struct policy_request){0}, false, &error);
    if (!ruleset)
        return cli_fail(&error);
    int status = chosen->show ? show_pending(ruleset) : change_trust(ruleset, chosen->revoke);
    ruleset_free(ruleset);
    return status;
}

const struct subcommand cmd_trust = {
    .name = "trust",
    .summary = "Accept this project's policy as it stands",
    SUBCOMMAND_OPTIONS(options, struct trust_flags),
    .run = trust_main,
};
