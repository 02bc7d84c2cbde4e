#include "cli/report/notices.h"

#include "base/text.h"
#include "policy/audit/record_text.h"
#include "policy/suggest.h"
#include <string.h>

#define MAX_KEPT 4
#define SUBJECT_SHOWN_BYTES 200

/* The subjects go between the two texts. */
static const struct {
    const char *before, *after;
    bool needs_failure; /* many programs try this and do without */
} wordings[NOTICE_LAST + 1] = {
    [NOTICE_NAMESPACE] =
        {"the sandbox didn't let ",
         " make a user namespace. If it has a sandbox of its own, run picket with --allow-nested",
         true},
    [NOTICE_UNEXPOSED] = {"the host couldn't reach the server on port ",
                          ". To expose it, run picket with"},
    [NOTICE_BACKGROUND] =
        {"killed what the command left running in the background: ",
         ". To keep a server, run it in the foreground, under a picket of its own"},
    [NOTICE_LIVE_HOOKS] = {"the command made a repository with live hooks: ",
                           ". Read them before you run git there outside the sandbox"},
    [NOTICE_LIVE_CONFIG] =
        {"the command made a repository whose config may run programs: ",
         ". Read it before you run git there, or in a checkout around it, outside the sandbox"},
    [NOTICE_CUT] = {"the run ended before all that the command had sent was delivered to ", ""},
    [NOTICE_UNREACHABLE] = {"the policy allows it, but there was no way to reach ", "", true},
};

void notices_add(struct notices *notices, const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    struct strvec *subjects = &notices->subjects[record->notice];
    const char *subject = record->subject;
    uint64_t port;
    if (record->notice == NOTICE_NAMESPACE)
        subject = record->program ? record->program : "the command";
    if (record->notice == NOTICE_UNEXPOSED &&
        !text_number(subject, strlen(subject), UINT16_MAX, &port))
        return;
    record_add_shortened(&text, subject, SUBJECT_SHOWN_BYTES);
    if (text.failed || strvec_has(subjects, buffer_text(&text)))
        return;
    if (subjects->count < MAX_KEPT)
        strvec_add(subjects, buffer_text(&text));
    else
        notices->more[record->notice] = true;
}

bool notices_has(const struct notices *notices, enum record_notice notice)
{
    return notices->subjects[notice].count > 0;
}

void notices_describe(const struct notices *notices, const struct ruleset *ruleset,
                      const char *program, bool failed, struct buffer *out)
{
    for (size_t kind = 0; kind <= NOTICE_LAST; kind++) {
        const struct strvec *subjects = &notices->subjects[kind];
        if (!subjects->count || !wordings[kind].before || (wordings[kind].needs_failure && !failed))
            continue;
        text_add_printable(out, program);
        buffer_printf(out, ": %s", wordings[kind].before);
        for (size_t i = 0; i < subjects->count; i++) {
            buffer_add_text(out, i ? ", " : "");
            if (kind == NOTICE_LIVE_HOOKS || kind == NOTICE_LIVE_CONFIG)
                suggest_show_path(&ruleset->context, subjects->items[i], out);
            else
                text_add_printable(out, subjects->items[i]);
        }
        buffer_printf(out, "%s%s", notices->more[kind] ? " and more" : "", wordings[kind].after);
        for (size_t i = 0; kind == NOTICE_UNEXPOSED && i < subjects->count; i++)
            buffer_printf(out, " -p %s", subjects->items[i]);
        buffer_add_char(out, '\n');
    }
}

void notices_free(struct notices *notices)
{
    for (size_t kind = 0; kind <= NOTICE_LAST; kind++)
        strvec_free(&notices->subjects[kind]);
}
