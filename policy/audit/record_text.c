#include "policy/audit/record_text.h"

#include "base/text.h"
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define SUBJECT_MAX_BYTES 1024

void audit_new_session(char out[AUDIT_SESSION_SIZE])
{
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        number = (uint64_t)time(NULL) << 32 | (uint32_t)getpid();
    text_format(out, AUDIT_SESSION_SIZE, "%016" PRIx64, number);
}

void record_add_shortened(struct buffer *out, const char *text, size_t max_bytes)
{
    size_t length = strnlen(text, max_bytes);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    buffer_add(out, text, length);
    buffer_add_text(out, text[length] ? "..." : "");
}

static inline void add_digits(struct buffer *out, const char *before, uint64_t value, size_t width)
{
    buffer_add_text(out, before);
    text_add_number(out, value, width);
}

static inline void add_number(struct buffer *out, const char *name, uint64_t value, bool known)
{
    if (!known)
        return;
    buffer_add_text(out, ",\"");
    buffer_add_text(out, name);
    add_digits(out, "\":", value, 1);
}

static void add_stamp(const struct audit_stamp *stamp, struct buffer *out)
{
    struct tm parts;
    if (!gmtime_r(&stamp->time.tv_sec, &parts))
        parts = (struct tm){.tm_year = 70, .tm_mday = 1};
    add_digits(out, AUDIT_LINE_START, (uint64_t)parts.tm_year + 1900, 4);
    add_digits(out, "-", (uint64_t)parts.tm_mon + 1, 2);
    add_digits(out, "-", (uint64_t)parts.tm_mday, 2);
    add_digits(out, "T", (uint64_t)parts.tm_hour, 2);
    add_digits(out, ":", (uint64_t)parts.tm_min, 2);
    add_digits(out, ":", (uint64_t)parts.tm_sec, 2);
    add_digits(out, ".", (uint64_t)stamp->time.tv_nsec / 1000000, 3);
    buffer_add_text(out, "Z\"");
    verdict_add_member(out, "session", stamp->session);
    add_number(out, "pid", stamp->pid, stamp->pid);
}

/* A command's arguments may hold secrets, so only the words of the matching rule, or else the
 * program's name, are logged. A URL loses its query for the same reason. What the gateway runs with
 * the user's keys is logged whole. */
static void add_subject(const struct record *record, struct buffer *out)
{
    const char *pattern = record->verdict.pattern;
    record_add_shortened(out, record->subject, SUBJECT_MAX_BYTES);
    const char *text = buffer_text(out);
    if (record->layer == LAYER_SSH)
        return;
    if (record->verdict.kind == KIND_URL)
        buffer_truncate(out, strcspn(text, "?#"));
    else if (record->verdict.kind == KIND_COMMAND && pattern && text_starts(text, pattern))
        buffer_truncate(out, strlen(pattern));
    else if (record->verdict.kind == KIND_COMMAND)
        buffer_truncate(out, strcspn(text, " \t\n="));
}

static void add_details(const struct record *record, struct buffer *out)
{
    verdict_add_member(out, "layer", record_layer_name(record->layer));
    verdict_add_member(out, "action", record->action);
    verdict_add_member(out, "host", record->host);
    add_number(out, "port", record->port, record->port);
    bool of_ssh = record->layer == LAYER_SSH;
    add_number(out, of_ssh ? "exitStatus" : "status", record->status,
               of_ssh ? record->finished : record->status != 0);
    verdict_add_member(out, "address", record->address);
    verdict_add_member(out, "country", record->country);
    add_number(out, "asn", record->asn, record->asn);
    verdict_add_member(out, "program", record->program);
    add_number(out, "sandboxPid", record->pid, record->pid);
    buffer_add_text(out, record->report_only ? ",\"reportOnly\":true" : "");
    add_number(out, "bytesSent", record->bytes_sent, record->finished && !of_ssh);
    add_number(out, "bytesReceived", record->bytes_received, record->finished && !of_ssh);
    add_number(out, "durationMs", record->duration_ms, record->finished);
}

void record_add_audit_line(const struct record *record, const struct audit_stamp *stamp,
                           const char *suggestion, struct buffer *out)
{
    AUTO_BUFFER struct buffer subject = {0};
    add_subject(record, &subject);
    out->failed |= subject.failed;
    if (record->verdict.kind == KIND_COMMAND)
        suggestion = NULL; /* it quotes the arguments */
    add_stamp(stamp, out);
    verdict_add_member(out, "client", record->client);
    verdict_add_member(out, "peer", record->peer);
    buffer_add_char(out, ',');
    verdict_add_members(&record->verdict, buffer_text(&subject), suggestion, out);
    add_details(record, out);
    verdict_add_member(out, "cwd", stamp->cwd);
    buffer_add_text(out, "}\n");
}

void record_add_audit_gap(const struct audit_stamp *stamp, uint64_t dropped, struct buffer *out)
{
    add_stamp(stamp, out);
    add_number(out, "dropped", dropped, true);
    buffer_add_text(out, "}\n");
}

void record_add_monitor_head(const char *program, const char *topic, time_t time,
                             struct buffer *out)
{
    struct tm parts = {0};
    localtime_r(&time, &parts);
    buffer_add_char(out, '[');
    text_add_printable(out, program);
    buffer_printf(out, "%s%s] %02d:%02d:%02d ", topic ? ":" : "", topic ? topic : "", parts.tm_hour,
                  parts.tm_min, parts.tm_sec);
}

void record_add_monitor_body(const struct record *record, struct buffer *out)
{
    AUTO_BUFFER struct buffer text = {0};
    bool denied = record->verdict.outcome == VERDICT_DENY;
    buffer_add_text(&text, denied ? "✗ " : "✓ ");
    if (record->layer == LAYER_FS && text_equal(record->action, "open"))
        buffer_printf(&text, "%s ", verdict_kind_name(record->verdict.kind));
    else if (record->action)
        buffer_printf(&text, "%s ", record->action);
    if (record->status)
        buffer_printf(&text, "%u ", record->status);
    if (record->host && (record->layer == LAYER_HTTP || !strstr(record->subject, record->host)))
        buffer_printf(&text, "%s ", record->host);
    record_add_shortened(&text, record->subject, SUBJECT_MAX_BYTES);
    buffer_add_text(&text, " (");
    verdict_describe(&record->verdict, &text);
    buffer_add_text(&text, record->report_only ? "; only reported)" : ")");
    if (record->client)
        buffer_printf(&text, " for %s", record->client);
    text_add_printable(out, buffer_text(&text));
    out->failed |= text.failed;
}

void record_add_monitor_line(const struct record *record, const char *program, time_t time,
                             struct buffer *out)
{
    record_add_monitor_head(program, record_layer_name(record->layer), time, out);
    record_add_monitor_body(record, out);
    buffer_add_char(out, '\n');
}
