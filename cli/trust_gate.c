#include "cli/trust_gate.h"

#include "base/text.h"
#include "cli/cli.h"
#include "cli/confirm.h"
#include "policy/tools/show.h"
#include "policy/trust/trust.h"

static bool ask(const struct plan *plan, const struct risks *risks, struct error *error)
{
    AUTO_BUFFER struct buffer question = {0};
    buffer_add_text(&question, "This project's policy is new or has changed, and is risky:\n");
    show_notes(&risks->notes, "  ", &question);
    buffer_add_text(&question, "Trust it?");
    if (question.failed || !confirm(question.data))
        return fail(error, "the project's policy is not trusted; choose another with --template or "
                           "--settings, or run `picket trust`");
    if (!trust_accept(plan, error))
        cli_warn("the answer holds for this run alone: %s", error->text);
    return true;
}

static bool refuse(const struct risks *risks, struct error *error)
{
    AUTO_BUFFER struct buffer notes = {0};
    show_notes(&risks->notes, "  ", &notes);
    return fail(error,
                "requireTrust is set, and this project's policy is not trusted; if you "
                "accept what follows, run `picket trust`\n%.*s",
                (int)notes.size - 1, buffer_text(&notes));
}

bool trust_gate(const struct plan *plan, enum trust_manner manner, struct error *error)
{
    AUTO_RISKS struct risks risks = {0};
    char more[40] = "";
    if (!trust_review(plan, &risks, error))
        return false;
    if (!risks.notes.count)
        return true;
    if (plan->policy->require_trust.on)
        return refuse(&risks, error);
    if (manner == TRUST_ASK && confirm_has_terminal())
        return ask(plan, &risks, error);
    if (risks.notes.count > 1)
        text_format(more, sizeof more, " (and %zu more)", risks.notes.count - 1);
    if (manner != TRUST_QUIET)
        cli_warn("this project's policy is not trusted: %s%s; read it, then run `picket trust`",
                 risks.notes.items[0].text, more);
    return true;
}
