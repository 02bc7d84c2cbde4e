#include "policy/core/record.h"

#include <string.h>

static const size_t strings[] = {
    offsetof(struct record, verdict.rule),
    offsetof(struct record, verdict.pattern),
    offsetof(struct record, verdict.origin.file),
    offsetof(struct record, verdict.reason),
    offsetof(struct record, verdict.advice),
    offsetof(struct record, subject),
    offsetof(struct record, value),
    offsetof(struct record, action),
    offsetof(struct record, program),
    offsetof(struct record, host),
    offsetof(struct record, address),
    offsetof(struct record, country),
    offsetof(struct record, client),
    offsetof(struct record, peer),
};

const char *record_layer_name(enum record_layer layer)
{
    static const char *const names[] = {
        [LAYER_HTTP] = "http", [LAYER_SOCKS] = "socks", [LAYER_TCP] = "tcp", [LAYER_DNS] = "dns",
        [LAYER_FS] = "fs",     [LAYER_EXEC] = "exec",   [LAYER_SSH] = "ssh",
    };
    return names[layer];
}

static const char *string_at(const struct record *record, size_t index)
{
    return *(const char *const *)((const char *)record + strings[index]);
}

static void set_string(struct record *record, size_t index, const char *text)
{
    *(const char **)((char *)record + strings[index]) = text;
}

struct record *record_copy(const struct record *record)
{
    size_t sizes[COUNT_OF(strings)], total = sizeof *record;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *text = string_at(record, i);
        total += sizes[i] = text ? strlen(text) + 1 : 0;
    }
    struct record *copy = malloc(total);
    if (!copy)
        return NULL;
    *copy = *record;
    char *room = (char *)(copy + 1);
    for (size_t i = 0; i < COUNT_OF(strings); room += sizes[i++])
        if (sizes[i])
            set_string(copy, i, memcpy(room, string_at(record, i), sizes[i]));
    return copy;
}

void record_encode(const struct record *record, struct buffer *out)
{
    const struct verdict *verdict = &record->verdict;
    buffer_add_u8(out, (uint8_t)record->layer);
    buffer_add_u8(out, (uint8_t)record->notice);
    buffer_add_u8(out, (uint8_t)verdict->outcome);
    buffer_add_u8(out, (uint8_t)verdict->kind);
    buffer_add_u8(out, (uint8_t)verdict->grant);
    buffer_add_u32(out, verdict->origin.line);
    buffer_add_u32(out, verdict->origin.column);
    buffer_add_u8(out, verdict->origin.managed);
    buffer_add_u16(out, record->port);
    buffer_add_u32(out, record->status);
    buffer_add_u32(out, record->asn);
    buffer_add_u32(out, record->pid);
    buffer_add_u32(out, record->command);
    buffer_add_u8(out, record->report_only);
    buffer_add_u8(out, record->finished);
    buffer_add_u64(out, record->bytes_sent);
    buffer_add_u64(out, record->bytes_received);
    buffer_add_u64(out, record->duration_ms);
    buffer_add_u64(out, (uint64_t)record->published);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        buffer_add_string(out, string_at(record, i));
}

static uint8_t read_choice(struct cursor *in, uint8_t last)
{
    uint8_t value = cursor_u8(in);
    in->failed |= value > last;
    return in->failed ? 0 : value;
}

bool record_decode(struct record *record, struct cursor *in)
{
    struct verdict *verdict = &record->verdict;
    *record = (struct record){.layer = read_choice(in, LAYER_SSH)};
    record->notice = read_choice(in, NOTICE_LAST);
    verdict->outcome = read_choice(in, VERDICT_UPSTREAM);
    verdict->kind = read_choice(in, KIND_COMMAND);
    verdict->grant = read_choice(in, GRANT_LAST);
    verdict->origin.line = cursor_u32(in);
    verdict->origin.column = cursor_u32(in);
    verdict->origin.managed = cursor_u8(in);
    record->port = cursor_u16(in);
    record->status = cursor_u32(in);
    record->asn = cursor_u32(in);
    record->pid = cursor_u32(in);
    record->command = cursor_u32(in);
    record->report_only = cursor_u8(in);
    record->finished = cursor_u8(in);
    record->bytes_sent = cursor_u64(in);
    record->bytes_received = cursor_u64(in);
    record->duration_ms = cursor_u64(in);
    record->published = (int64_t)cursor_u64(in);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        set_string(record, i, cursor_string(in));
    return !in->failed && record->subject;
}

void sink_record(const struct sink *sink, const struct record *record)
{
    if (sink->record && (sink->wants_allowed || record->notice || record->layer == LAYER_SSH ||
                         record->verdict.outcome == VERDICT_DENY))
        sink->record(sink->context, record);
}

void sink_notice(const struct sink *sink, enum record_notice notice, const char *subject,
                 const char *program)
{
    sink_record(sink, &(struct record){.notice = notice, .subject = subject, .program = program});
}

void sink_suggest(const struct sink *sink, const struct record *record, struct buffer *out)
{
    if (sink->suggest)
        sink->suggest(sink->context, record, out);
    else
        verdict_suggest(&record->verdict, record_value(record), out);
}

PRINTF_LIKE(3, 0)
static void send_note(const struct sink *sink, enum note_level level, const char *format,
                      va_list list)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!sink->note)
        return;
    buffer_vprintf(&text, format, list);
    sink->note(sink->context, level, text.failed ? format : buffer_text(&text));
}

void sink_debug(const struct sink *sink, const char *format, ...)
{
    if (!sink->debug)
        return;
    va_list list;
    va_start(list, format);
    send_note(sink, NOTE_DEBUG, format, list);
    va_end(list);
}

void sink_warn(const struct sink *sink, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    send_note(sink, NOTE_WARNING, format, list);
    va_end(list);
}

void sink_warn_each(const struct sink *sink, const struct rule_list *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        sink_warn(sink, "%s", warnings->items[i].text);
}

bool sink_fallback(const struct sink *sink, struct error *error, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    if (text.failed)
        return fail_memory(error);
    if (sink->strict)
        return fail(error, "--strict refuses to run with less protection: %s", buffer_text(&text));
    sink_warn(sink, "%s", buffer_text(&text));
    return true;
}
