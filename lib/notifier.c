#include "lib/notifier.h"

#include "policy/suggest.h"

static void on_note(void *context, enum note_level level, const char *text)
{
    const picket_command *command = ((const struct notifier *)context)->command;
    if (level == NOTE_WARNING && command->on_warning)
        command->on_warning(command->warning_context, text);
}

static void on_suggest(void *context, const struct record *record, struct buffer *out)
{
    suggest_for_denial(((const struct notifier *)context)->ruleset, record, out);
}

static void call_on_denial(struct notifier *notifier, const struct record *record)
{
    AUTO_BUFFER struct buffer suggestion = {0};
    on_suggest(notifier, record, &suggestion);
    struct query_result result = {.verdict = record->verdict,
                                  .subject = record->subject,
                                  .suggestion = suggestion.size ? suggestion.data : NULL};
    picket_verdict *verdict = library_verdict(notifier->ruleset, &result);
    if (verdict)
        notifier->command->on_denial(notifier->command->denial_context, verdict);
    picket_verdict_free(verdict);
}

static void warn_of_audit(const struct notifier *notifier, const struct error *error)
{
    sink_warn(&notifier->sink, "the audit log is incomplete: %s", error->text);
}

static void on_record(void *context, const struct record *record)
{
    struct notifier *notifier = context;
    struct error error;
    if (!audit_writer_record(&notifier->audit_writer, record, &error))
        warn_of_audit(notifier, &error);
    if (record->verdict.outcome == VERDICT_DENY && notifier->command->on_denial)
        call_on_denial(notifier, record);
}

void notifier_open(struct notifier *notifier, const struct ruleset *ruleset,
                   const picket_command *command)
{
    notifier->ruleset = ruleset;
    notifier->command = command;
    audit_writer_init(&notifier->audit_writer, ruleset);
    notifier->sink = (struct sink){.record = on_record,
                                   .note = on_note,
                                   .suggest = on_suggest,
                                   .context = notifier,
                                   .strict = command->strict,
                                   .wants_allowed = notifier->audit_writer.wants_allowed};
}

void notifier_close(struct notifier *notifier)
{
    struct error error;
    if (!audit_writer_close(&notifier->audit_writer, &error))
        warn_of_audit(notifier, &error);
}
