#include "policy/trust/trust_gate.h"

#include "base/text.h"
#include "policy/load/rule_list.h"
#include "policy/trust/trust.h"

static bool ask_to_trust(const struct trust_gate *gate, const struct ruleset *ruleset,
                         const struct trust_findings *findings, struct error *error)
{
    AUTO_BUFFER struct buffer question = {0};
    buffer_add_text(&question, "This project's policy is new or has changed, and is risky:\n");
    rule_list_print(&findings->notes, "  ", &question);
    buffer_add_text(&question, "Trust it?");
    if (question.failed || !gate->confirm(question.data))
        return fail(error, "the project's policy is not trusted; choose another with --template or "
                           "--settings, or run `picket trust`");
    if (!trust_accept(ruleset, error))
        sink_warn(gate->sink, "the answer holds for this run alone: %s", error->text);
    return true;
}

static bool fail_untrusted(const struct trust_findings *findings, struct error *error)
{
    AUTO_BUFFER struct buffer notes = {0};
    rule_list_print(&findings->notes, "  ", &notes);
    return fail(error,
                "requireTrust is set, and this project's policy is not trusted; if you "
                "accept what follows, run `picket trust`\n%.*s",
                (int)notes.size - 1, buffer_text(&notes));
}

static void warn_untrusted(const struct trust_gate *gate, const struct rule_list *notes)
{
    char more[40] = "";
    for (size_t i = 0; gate->notice == UNTRUSTED_WARN_EACH && i < notes->count; i++)
        sink_warn(gate->sink, "this project's policy is not trusted: %s", notes->items[i].text);
    if (notes->count > 1)
        text_format(more, sizeof more, " (and %zu more)", notes->count - 1);
    if (gate->notice == UNTRUSTED_WARN)
        sink_warn(gate->sink,
                  "this project's policy is not trusted: %s%s; read it, then run `picket trust`",
                  notes->items[0].text, more);
}

bool trust_gate_check(const struct trust_gate *gate, const struct ruleset *ruleset,
                      struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    if (!trust_pending(ruleset, &findings, error))
        return false;
    if (!findings.notes.count)
        return true;
    if (ruleset->policy->require_trust.on)
        return fail_untrusted(&findings, error);
    if (gate->confirm)
        return ask_to_trust(gate, ruleset, &findings, error);
    warn_untrusted(gate, &findings.notes);
    return true;
}

struct ruleset *trust_gate_load(const struct trust_gate *gate, const struct policy_request *request,
                                const struct context *context, struct error *error)
{
    struct ruleset *ruleset = ruleset_load(request, context, error);
    if (!ruleset)
        return NULL;
    sink_warn_each(gate->sink, &ruleset->policy->warnings);
    if (trust_gate_check(gate, ruleset, error))
        return ruleset;
    ruleset_free(ruleset);
    return NULL;
}
