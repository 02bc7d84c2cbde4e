#include "proxy/explain.h"

#include "base/text.h"

static void add_line(struct buffer *out, const char *label, const char *text)
{
    if (*text)
        text_add_line(out, label, text);
}

void explain_denial(const struct sink *sink, bool shared, const struct record *record,
                    const char *target, struct buffer *out)
{
    AUTO_BUFFER struct buffer rule = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    struct verdict verdict = record->verdict;
    if (shared) {
        verdict.origin.file = NULL;
        buffer_add_text(&suggestion, "ask whoever runs this proxy");
    } else {
        sink_suggest(sink, record, &suggestion);
    }
    verdict_describe(&verdict, &rule);
    buffer_add_text(out, "Connection blocked by network allowlist\n");
    add_line(out, "Target: ", target);
    add_line(out, "Reason: ", buffer_text(&rule));
    add_line(out, "Remedy: ", buffer_text(&suggestion));
}
