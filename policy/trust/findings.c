#include "policy/trust/findings.h"

#include "base/text.h"
#include "policy/load/rule_list.h"
#include <string.h>

void trust_findings_free(struct trust_findings *findings)
{
    strvec_free(&findings->targets);
    strvec_free(&findings->digests);
    arena_free(&findings->arena);
    *findings = (struct trust_findings){0};
}

static void add_entry_text(const struct field *field, const struct rule *entry, struct buffer *out)
{
    bool secret = field && (field->syntax == SYNTAX_PROXY_URL || field->type == FIELD_VARIABLES);
    if (entry->text && !secret)
        buffer_printf(out, " \"%.200s\"", entry->text);
}

/* One entry may compile to several rules, and be compared with several baselines. */
static void add_note_once(struct trust_findings *findings, struct origin origin,
                          const struct buffer *text)
{
    struct rule_list *notes = &findings->notes;
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].origin.line == origin.line &&
            text_ends(notes->items[i].text, buffer_text(text)))
            return;
    findings->failed |=
        text->failed || !rule_list_note(notes, &findings->arena, origin, "%s", buffer_text(text));
}

void findings_add(struct trust_findings *findings, const char *field, const struct rule *entry,
                  const char *gain, const char *target)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, field);
    add_entry_text(field_find(field), entry, &text);
    buffer_printf(&text, " %s%s%s", gain, target ? " " : "", target ? target : "");
    add_note_once(findings, entry->origin, &text);
}

static bool has_note_with(const struct trust_findings *findings, const struct buffer *text)
{
    for (size_t i = 0; i < findings->notes.count; i++)
        if (strstr(findings->notes.items[i].text, buffer_text(text)))
            return true;
    return false;
}

void findings_add_dropped(const struct review *review, const struct field *field,
                          const struct rule *entry)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct policy *policy = review->project->policy;
    const struct policy_source *source = policy_source_of(review->baseline, &entry->origin);
    const struct policy_source *outer = policy_project(review->baseline);
    bool users = !outer || (source && source->of_user), extends_users = false;
    for (size_t i = 0; i < policy->source_count; i++)
        extends_users |= policy->sources[i].kind == SOURCE_USER;
    buffer_printf(&text, "%s policy's %s", users ? "your own" : "the enclosing", field->name);
    /* A template that is left out takes dozens of entries with it. One note stands for a list. */
    if (field_is_list(field) && entry->text && origin_is_template(&entry->origin) &&
        !policy_source_of(policy, &entry->origin)) {
        buffer_printf(&text, " from the %s template, such as",
                      entry->origin.file + strlen(TEMPLATE_ORIGIN));
        if (has_note_with(review->findings, &text))
            return;
        add_entry_text(field, entry, &text);
        buffer_add_char(&text, ',');
    } else {
        add_entry_text(field, entry, &text);
    }
    buffer_add_text(&text, " is dropped");
    if (users && !extends_users)
        buffer_add_text(&text, ", since this one does not extend \"@base\" and it is not under "
                               "\"always\"");
    else if (users)
        buffer_printf(&text, ", which %s; \"always\" would keep it", field->loosening.gain);
    else
        buffer_printf(&text, "; it is set in %s", outer->name);
    review->findings->drops = true;
    add_note_once(review->findings, (struct origin){policy_project(policy)->name}, &text);
}

bool restriction_counts(const struct field *field, const struct origin *origin)
{
    return !text_equal(origin->file, TEMPLATE_ORIGIN "code") ||
           (field->syntax == SYNTAX_PATH && field->effect == FS_DENY_READ);
}

bool origin_is_usual(const struct origin *origin)
{
    return text_equal(origin->file, TEMPLATE_ORIGIN "code") ||
           text_equal(origin->file, TEMPLATE_ORIGIN "install");
}

bool replaces_code(const struct review *review)
{
    const struct policy *policy = review->project->policy;
    return policy_source_of(policy, &(struct origin){TEMPLATE_ORIGIN "install"}) &&
           !policy_source_of(policy, &(struct origin){TEMPLATE_ORIGIN "code"});
}
