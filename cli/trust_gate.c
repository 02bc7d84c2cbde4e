#include "cli/trust_gate.h"

#include "base/text.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "policy/tools/show.h"
#include "policy/trust/trust.h"

static bool ask(const struct ruleset *ruleset, const struct trust_findings *findings,
                struct error *error)
{
    AUTO_BUFFER struct buffer question = {0};
    buffer_add_text(&question, "This project's policy is new or has changed, and is risky:\n");
    show_notes(&findings->notes, "  ", &question);
    buffer_add_text(&question, "Trust it?");
    if (question.failed || !confirm(question.data))
        return fail(error, "the project's policy is not trusted; choose another with --template or "
                           "--settings, or run `picket trust`");
    if (!trust_accept(ruleset, error))
        cli_warn("the answer holds for this run alone: %s", error->text);
    return true;
}

static bool refuse(const struct trust_findings *findings, struct error *error)
{
    AUTO_BUFFER struct buffer notes = {0};
    show_notes(&findings->notes, "  ", &notes);
    return fail(error,
                "requireTrust is set, and this project's policy is not trusted; if you "
                "accept what follows, run `picket trust`\n%.*s",
                (int)notes.size - 1, buffer_text(&notes));
}

bool trust_gate(const struct ruleset *ruleset, enum trust_manner manner, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    char more[40] = "";
    if (!trust_pending(ruleset, &findings, error))
        return false;
    if (!findings.notes.count)
        return true;
    if (ruleset->policy->require_trust.on)
        return refuse(&findings, error);
    if (manner == TRUST_ASK && confirm_has_terminal())
        return ask(ruleset, &findings, error);
    if (findings.notes.count > 1)
        text_format(more, sizeof more, " (and %zu more)", findings.notes.count - 1);
    if (manner != TRUST_QUIET)
        cli_warn("this project's policy is not trusted: %s%s; read it, then run `picket trust`",
                 findings.notes.items[0].text, more);
    return true;
}
