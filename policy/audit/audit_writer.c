#include "policy/audit/audit_writer.h"

#include "base/clock.h"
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
static const struct rate other_rate = {20000, 50};

void audit_writer_init(struct audit_writer *audit_writer, const struct ruleset *ruleset)
{
    const char *level = ruleset->policy->audit.level.text;
    uint64_t now = clock_ms();
    *audit_writer = (struct audit_writer){.ruleset = ruleset,
                                          .on = !text_equal(level, "off"),
                                          .wants_allowed = text_equal(level, "all"),
                                          .file.fd = -1,
                                          .denials = {denial_rate.burst * ONE_RECORD, now},
                                          .others = {other_rate.burst * ONE_RECORD, now}};
}

/* Half is kept back from repeats, so that a loop which retries can't crowd out something new. */
static bool spend(struct allowance *allowance, const struct rate *rate, bool repeat)
{
    uint64_t now = clock_ms(), most = rate->burst * ONE_RECORD;
    uint64_t left = allowance->left + (now - allowance->updated_ms) * rate->per_second;
    *allowance = (struct allowance){left < most ? left : most, now};
    if (allowance->left < (repeat ? most / 2 : ONE_RECORD))
        return false;
    allowance->left -= ONE_RECORD;
    return true;
}

static bool admit(struct audit_writer *audit_writer, const struct record *record)
{
    uint64_t hash = table_hash(record->subject, strlen(record->subject));
    uint64_t *slot = &audit_writer->recent[hash % COUNT_OF(audit_writer->recent)];
    bool repeat = *slot == hash;
    *slot = hash;
    if (record->verdict.outcome == VERDICT_DENY)
        return spend(&audit_writer->denials, &denial_rate, repeat);
    return spend(&audit_writer->others, &other_rate, repeat);
}

static bool start(struct audit_writer *audit_writer, struct error *error)
{
    if (audit_writer->started)
        return true;
    audit_new_session(audit_writer->session);
    audit_writer->started = audit_file_init(&audit_writer->file, audit_writer->ruleset->policy,
                                            &audit_writer->ruleset->context, error);
    return audit_writer->started;
}

/* With no record, only says how many were left out. */
static bool append(struct audit_writer *audit_writer, const struct record *record,
                   struct error *error)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    struct audit_stamp stamp = {.session = audit_writer->session,
                                .pid = (uint32_t)getpid(),
                                .cwd = audit_writer->ruleset->context.cwd};
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    if (audit_writer->dropped)
        record_add_audit_gap(&stamp, audit_writer->dropped, &lines);
    if (record) {
        suggest_for_denial(audit_writer->ruleset, record, &suggestion);
        record_add_audit_line(record, &stamp, suggestion.data, &lines);
    }
    if (lines.failed)
        return fail_memory(error);
    return audit_file_write(&audit_writer->file, stamp.time.tv_sec, lines.data, lines.size, error);
}

static bool attempt(struct audit_writer *audit_writer, const struct record *record,
                    struct error *error)
{
    bool written = start(audit_writer, error) && append(audit_writer, record, error);
    bool news = !written && !audit_writer->failed;
    audit_writer->failed |= !written;
    audit_writer->dropped = written ? 0 : audit_writer->dropped + 1;
    return !news;
}

bool audit_writer_record(struct audit_writer *audit_writer, const struct record *record,
                         struct error *error)
{
    if (!audit_writer->on ||
        (record->verdict.outcome != VERDICT_DENY && !audit_writer->wants_allowed))
        return true;
    if (admit(audit_writer, record))
        return attempt(audit_writer, record, error);
    audit_writer->dropped++;
    return true;
}

bool audit_writer_close(struct audit_writer *audit_writer, struct error *error)
{
    bool fine = !audit_writer->dropped || attempt(audit_writer, NULL, error);
    audit_file_close(&audit_writer->file);
    return fine;
}
