#include "policy/trust/trust_gate.h"

#include "base/text.h"
#include "policy/load/rule_list.h"
#include "policy/suggest.h"
#include "policy/trust/trust.h"
#include "policy/trust/untrusted.h"

static bool ask_user(const struct trust_gate *gate, const char *opening,
                     const struct rule_list *notes, const char *question)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s:\n", opening);
    rule_list_print(notes, "  ", &text);
    buffer_add_text(&text, question);
    return !text.failed && gate->confirm(text.data);
}

static bool fail_untrusted(const struct rule_list *notes, struct error *error)
{
    AUTO_BUFFER struct buffer lines = {0};
    rule_list_print(notes, "  ", &lines);
    return fail(error,
                "requireTrust is set, and this project's policy is not trusted; if you "
                "accept what follows, run `picket trust`\n%.*s",
                (int)lines.size - 1, buffer_text(&lines));
}

static void warn_of_notes(const struct trust_gate *gate, const char *opening,
                          const struct rule_list *notes, const char *remedy)
{
    char more[40] = "";
    for (size_t i = 0; gate->notice == UNTRUSTED_WARN_EACH && i < notes->count; i++)
        sink_warn(gate->sink, "%s: %s", opening, notes->items[i].text);
    if (notes->count > 1)
        text_format(more, sizeof more, " (and %zu more)", notes->count - 1);
    if (gate->notice == UNTRUSTED_WARN)
        sink_warn(gate->sink, "%s: %s%s; %s", opening, notes->items[0].text, more, remedy);
}

/* `picket trust` sees a symlink only under the policy that the run has. */
static void add_link_remedy(const struct ruleset *ruleset, const struct origin *origin,
                            struct buffer *out)
{
    if (origin_is_flag(origin)) {
        buffer_add_text(out, "if you mean it, name the target itself");
        return;
    }
    buffer_add_text(out, "if you mean it, run `picket trust");
    suggest_add_policy_flags(ruleset, out);
    buffer_add_char(out, '`');
}

/* A symlink without consent is not followed, so the run can go ahead whatever the answer. */
static bool check_links(const struct trust_gate *gate, struct ruleset *ruleset, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings links = {0};
    AUTO_BUFFER struct buffer remedy = {0};
    struct error unrecorded;
    if (!trust_migrate_links(ruleset, &unrecorded))
        sink_warn(gate->sink, "%s", unrecorded.text);
    if (!trust_pending_links(ruleset, &links, error))
        return false;
    if (!links.notes.count)
        return true;
    if (ruleset->policy->require_trust.on && policy_project(ruleset->policy) &&
        !origin_is_flag(&links.notes.items->origin))
        return fail_untrusted(&links.notes, error);
    if (gate->confirm && !gate->trusted_only) {
        if (ask_user(gate,
                     "A symlink that a repository or a sandbox could have made widens a grant",
                     &links.notes, "Follow it?"))
            return trust_accept_links(ruleset, error);
    }
    add_link_remedy(ruleset, &links.notes.items->origin, &remedy);
    warn_of_notes(gate, "a symlink is not followed", &links.notes, buffer_text(&remedy));
    return true;
}

/* Sets `trusted` to false if the run is to go ahead with a policy that is not trusted. */
static bool check_policy(const struct trust_gate *gate, const struct ruleset *ruleset,
                         bool *trusted, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    if (!trust_pending(ruleset, &findings, error))
        return false;
    *trusted = !findings.notes.count;
    if (*trusted)
        return true;
    if (ruleset->policy->require_trust.on)
        return fail_untrusted(&findings.notes, error);
    if (!gate->confirm || gate->trusted_only) {
        warn_of_notes(gate,
                      gate->trusted_only
                          ? "this project's policy is not trusted, and grants nothing"
                          : "this project's policy is not trusted",
                      &findings.notes, "read it, then run `picket trust`");
        return true;
    }
    *trusted = ask_user(gate, "This project's policy is new or has changed, and is risky",
                        &findings.notes, "Trust it?");
    if (!*trusted)
        return fail(error, "the project's policy is not trusted; choose another with --template or "
                           "--settings, or run `picket trust`");
    if (!trust_accept(ruleset, error))
        sink_warn(gate->sink, "the answer holds for this run alone: %s", error->text);
    return true;
}

bool trust_gate_check(const struct trust_gate *gate, struct ruleset *ruleset, struct error *error)
{
    static const struct sink silent = {0};
    const struct sink *sink = gate->notice == UNTRUSTED_SILENT ? &silent : gate->sink;
    bool trusted;
    return check_links(gate, ruleset, error) && check_policy(gate, ruleset, &trusted, error) &&
           (trusted || untrusted_withhold(ruleset, sink, error));
}

struct ruleset *trust_gate_load(const struct trust_gate *gate, const struct policy_request *request,
                                const struct context *context, struct error *error)
{
    struct ruleset *ruleset = ruleset_load(request, context, error);
    bool trusted = true;
    if (!ruleset)
        return NULL;
    sink_warn_each(gate->sink, &ruleset->policy->warnings);
    bool passed = gate->trusted_only ? check_links(gate, ruleset, error) &&
                                           check_policy(gate, ruleset, &trusted, error)
                                     : trust_gate_check(gate, ruleset, error);
    if (passed)
        return trusted ? ruleset : untrusted_restrict(ruleset, request, error);
    ruleset_free(ruleset);
    return NULL;
}
