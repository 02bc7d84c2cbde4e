/* `picket trust`: accepts the project's policy as it stands. */
#include "policy/trust/trust.h"
#include "base/text.h"
#include "cli/cli.h"
#include "policy/tools/show.h"

struct options {
    bool revoke, show;
};

static const struct option_spec options[] = {
    {"show", 0, OPTION_FLAG, offsetof(struct options, show),
     .help = "Only list what is yet to be accepted, and exit 1 if anything is"},
    {"revoke", 0, OPTION_FLAG, offsetof(struct options, revoke), .help = "Take the trust back"},
};

static int show(const struct plan *plan)
{
    AUTO_RISKS struct risks risks = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!trust_review(plan, &risks, &error))
        return cli_fail(&error);
    show_notes(&risks.notes, "", &out);
    return cli_print(&out) || risks.notes.count;
}

static int change(const struct plan *plan, bool revoke)
{
    AUTO_RISKS struct risks risks = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (revoke ? !trust_revoke(plan, &error)
               : !risks_find(plan, &risks, &error) || !trust_accept(plan, &error))
        return cli_fail(&error);
    buffer_add_text(&out, revoke ? "No longer trusted: " : "Trusted until it changes: ");
    text_add_printable(&out, risk_project(plan->policy)->name);
    buffer_add_char(&out, '\n');
    show_notes(&risks.notes, "  ", &out);
    return cli_print(&out);
}

static int run(const struct invocation *invocation)
{
    const struct options *chosen = invocation->options;
    struct error error;
    if (chosen->show && chosen->revoke)
        return cli_error("--show and --revoke don't go together");
    struct plan *plan = cli_load_plan(&(struct policy_request){0}, false, &error);
    if (!plan)
        return cli_fail(&error);
    int status = chosen->show ? show(plan) : change(plan, chosen->revoke);
    plan_free(plan);
    return status;
}

const struct subcommand cmd_trust = {
    .name = "trust",
    .summary = "Accept this project's policy as it stands",
    .options = options,
    .option_count = COUNT_OF(options),
    .options_size = sizeof(struct options),
    .run = run,
};
