#include "policy/audit/audit_writer.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/table.h"
#include "base/text.h"
#include "policy/suggest.h"
#include <string.h>
#include <unistd.h>

#define ONE_RECORD UINT64_C(1000)

struct rate {
    uint64_t burst, per_second;
};

static const struct rate denial_rate = {2000, 2};
static const struct rate allowed_rate = {20000, 50};

static void init_level(struct audit_writer *writer, const char *level)
{
    *writer = (struct audit_writer){
        .on = !text_equal(level, "off"), .wants_allowed = text_equal(level, "all"), .file.fd = -1};
}

void audit_writer_init(struct audit_writer *writer, const struct ruleset *ruleset)
{
    uint64_t now = clock_ms();
    init_level(writer, ruleset->policy->audit.level.text);
    writer->ruleset = ruleset;
    writer->denials = (struct audit_bucket){denial_rate.burst * ONE_RECORD, now};
    writer->connections = (struct audit_bucket){allowed_rate.burst * ONE_RECORD, now};
    writer->others = writer->connections;
}

void audit_writer_init_service(struct audit_writer *writer, const struct policy *policy,
                               const char *session)
{
    init_level(writer, policy->audit.level.text ? policy->audit.level.text : "all");
    text_copy(writer->session, sizeof writer->session, session);
}

static bool level_includes(const struct audit_writer *writer, const struct record *record)
{
    return writer->on && !record->notice &&
           (record->verdict.outcome == VERDICT_DENY || writer->wants_allowed ||
            record->layer == LAYER_SSH);
}

bool audit_writer_format(const struct audit_writer *writer, const struct record *record,
                         struct buffer *out)
{
    struct audit_stamp stamp = {.session = writer->session};
    if (!level_includes(writer, record))
        return false;
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    record_add_audit_line(record, &stamp, NULL, out);
    return true;
}

/* Returns false if this is a failure that the caller should report. A run reports only its first;
 * the service, which lives long, reports again once it has recovered. */
static bool note_outcome(struct audit_writer *writer, bool written)
{
    bool reported = writer->failing;
    writer->failing = !written || (reported && writer->ruleset);
    return written || reported;
}

bool audit_writer_write(struct audit_writer *writer, time_t now, const char *lines, size_t size,
                        uint64_t *lost, struct error *error)
{
    struct audit_file *file = &writer->file;
    bool no_new_failure = true;
    for (size_t piece; size && writer->on; lines += piece, size -= piece) {
        bool opened = audit_file_open(file, now, error), to_stream = opened && file->is_stream;
        piece = to_stream ? fd_atomic_lines(lines, size) : size;
        bool written = opened && audit_file_write(file, now, lines, piece, error);
        no_new_failure &= note_outcome(writer, written);
        for (size_t i = 0; !written && i < piece; i++)
            *lost += lines[i] == '\n';
    }
    return no_new_failure;
}

/* A repeated subject may use only half of the bucket, so that a retry loop can't crowd out a new
 * denial. */
static bool take_token(struct audit_bucket *bucket, const struct rate *rate, bool repeat)
{
    uint64_t now = clock_ms(), capacity = rate->burst * ONE_RECORD;
    uint64_t left = bucket->left + (now - bucket->updated_ms) * rate->per_second;
    *bucket = (struct audit_bucket){left < capacity ? left : capacity, now};
    if (bucket->left < (repeat ? capacity / 2 : ONE_RECORD))
        return false;
    bucket->left -= ONE_RECORD;
    return true;
}

static bool within_rate_limit(struct audit_writer *writer, const struct record *record)
{
    uint64_t hash = table_hash(record->subject, strlen(record->subject));
    uint64_t *slot = &writer->recent[hash % COUNT_OF(writer->recent)];
    bool repeat = *slot == hash;
    *slot = hash;
    if (record->verdict.outcome == VERDICT_DENY)
        return take_token(&writer->denials, &denial_rate, repeat);
    /* An install writes far more files than it makes connections, so each has its own bucket. */
    bool is_connection = record->verdict.kind == KIND_URL;
    return take_token(is_connection ? &writer->connections : &writer->others, &allowed_rate,
                      repeat);
}

static bool init_file(struct audit_writer *writer, struct error *error)
{
    if (writer->started)
        return true;
    audit_new_session(writer->session);
    writer->started =
        audit_file_init(&writer->file, writer->ruleset->policy, &writer->ruleset->context, error);
    return writer->started;
}

/* Writes how many records were left out, if any were, and then `record` unless that is NULL. */
static bool append_record(struct audit_writer *writer, const struct record *record,
                          struct error *error)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    struct audit_stamp stamp = {
        .session = writer->session, .pid = (uint32_t)getpid(), .cwd = writer->ruleset->context.cwd};
    uint64_t gap = writer->dropped++, lost = 0; /* the record counts as lost until it is written */
    if (!init_file(writer, error))
        return note_outcome(writer, false);
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    if (gap)
        record_add_audit_gap(&stamp, gap, &lines);
    if (record) {
        suggest_for_denial(writer->ruleset, record, &suggestion);
        record_add_audit_line(record, &stamp, suggestion.data, &lines);
    }
    if (lines.failed)
        return note_outcome(writer, fail_memory(error));
    bool result =
        audit_writer_write(writer, stamp.time.tv_sec, lines.data, lines.size, &lost, error);
    if (!lost)
        writer->dropped = 0;
    return result;
}

bool audit_writer_record(struct audit_writer *writer, const struct record *record,
                         struct error *error)
{
    if (!level_includes(writer, record))
        return true;
    if (within_rate_limit(writer, record))
        return append_record(writer, record, error);
    writer->dropped++;
    return true;
}

bool audit_writer_close(struct audit_writer *writer, struct error *error)
{
    bool fine = !writer->dropped || append_record(writer, NULL, error);
    audit_file_close(&writer->file);
    return fine;
}
