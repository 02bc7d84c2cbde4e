#include "policy/tools/draft_trust.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/load/rule_list.h"
#include "policy/trust/trust.h"
#include <string.h>

void draft_trust_free(struct draft_trust *trust)
{
    trust_findings_free(&trust->before);
}

static bool needs_review(struct draft draft)
{
    const char *name = path_base(draft.path);
    return text_equal(name, POLICY_NAME) || text_equal(name, POLICY_OTHER_NAME);
}

/* As discovery will load it: with no template under it. */
static struct ruleset *load_as_project(struct draft draft, struct error *error)
{
    return ruleset_load(&(struct policy_request){draft.path, .draft = draft.text}, draft.context,
                        error);
}

bool draft_trust_review(struct draft_trust *trust, struct draft draft, bool named,
                        struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings pending = {0};
    if (!needs_review(draft))
        return true;
    trust->fresh = !discover_exists(draft.path);
    struct ruleset *ruleset = load_as_project(draft, error);
    bool reviewed = ruleset && trust_review(ruleset, &trust->before, error) &&
                    trust_pending(ruleset, &pending, error);
    ruleset_free(ruleset);
    /* Past the limit on notes the review stops, and may have missed a dropped restriction. */
    trust->before.drops |= trust->before.notes.count > RULE_MAX_NOTES;
    trust->consented = reviewed && (!pending.notes.count || (named && !trust->before.drops));
    return reviewed;
}

bool draft_trust_confirm(struct draft_trust *trust, bool (*confirm)(const char *question),
                         const char *remedy, struct error *error)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_BUFFER struct buffer question = {0};
    if (trust->consented || !trust->before.drops)
        return true;
    rule_list_print(&trust->before.notes, "  ", &lines);
    buffer_printf(&question,
                  "This project's policy drops restrictions that would hold without it:\n%s"
                  "Trust it?",
                  buffer_text(&lines));
    if (lines.failed || question.failed)
        return fail_memory(error);
    trust->consented = confirm && confirm(question.data);
    return trust->consented ||
           fail(error,
                "the project's policy drops restrictions that would hold without it; %s\n%.*s",
                remedy, (int)lines.size - 1, lines.data);
}

/* An edit moves lines, so notes are compared without their "FILE:LINE: ". */
static const char *without_position(const struct rule *note)
{
    const char *end = strstr(note->text, ": ");
    return end ? end + 2 : note->text;
}

static bool has_note(const struct rule_list *notes, const struct rule *note)
{
    for (size_t i = 0; i < notes->count; i++)
        if (text_equal(without_position(&notes->items[i]), without_position(note)))
            return true;
    return false;
}

static bool record_trust(const struct draft_trust *trust, const struct ruleset *ruleset, bool named,
                         struct buffer *report, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings after = {0};
    if (!trust_review(ruleset, &after, error))
        return false;
    bool consented = trust->consented && (named || after.notes.count <= RULE_MAX_NOTES);
    for (size_t i = 0; i < after.notes.count; i++) {
        bool known = has_note(&trust->before.notes, &after.notes.items[i]);
        consented &= known || named;
        if (!known || trust->fresh)
            text_add_line(report, "The project gains: ", without_position(&after.notes.items[i]));
    }
    if (!after.notes.count)
        return true;
    return consented ? trust_accept(ruleset, error)
                     : fail(error, "read the policy, then run `picket trust`");
}

void draft_trust_record(const struct draft_trust *trust, struct draft draft, bool named,
                        struct buffer *report)
{
    struct error error;
    if (!needs_review(draft))
        return;
    struct ruleset *ruleset = load_as_project(draft, &error);
    if (!ruleset || !record_trust(trust, ruleset, named, report, &error))
        text_add_line(report, "The change is not recorded as trusted: ", error.text);
    ruleset_free(ruleset);
}
