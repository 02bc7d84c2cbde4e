#include "policy/audit/auditor.h"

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

void auditor_init(struct auditor *auditor, const struct ruleset *ruleset)
{
    const char *level = ruleset->policy->audit.level.text;
    uint64_t now = clock_ms();
    *auditor = (struct auditor){.ruleset = ruleset,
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

static bool admit(struct auditor *auditor, const struct record *record)
{
    uint64_t hash = table_hash(record->subject, strlen(record->subject));
    uint64_t *slot = &auditor->recent[hash % COUNT_OF(auditor->recent)];
    bool repeat = *slot == hash;
    *slot = hash;
    if (record->verdict.outcome == VERDICT_DENY)
        return spend(&auditor->denials, &denial_rate, repeat);
    return spend(&auditor->others, &other_rate, repeat);
}

static bool start(struct auditor *auditor, struct error *error)
{
    if (auditor->started)
        return true;
    audit_new_session(auditor->session);
    auditor->started = audit_file_init(&auditor->file, auditor->ruleset->policy,
                                       &auditor->ruleset->context, error);
    return auditor->started;
}

/* With no record, only says how many were left out. */
static bool append(struct auditor *auditor, const struct record *record, struct error *error)
{
    AUTO_BUFFER struct buffer lines = {0};
    AUTO_BUFFER struct buffer suggestion = {0};
    struct audit_stamp stamp = {.session = auditor->session,
                                .pid = (uint32_t)getpid(),
                                .cwd = auditor->ruleset->context.cwd};
    clock_gettime(CLOCK_REALTIME, &stamp.time);
    if (auditor->dropped)
        record_add_audit_gap(&stamp, auditor->dropped, &lines);
    if (record) {
        suggest_for_denial(auditor->ruleset, record, &suggestion);
        record_add_audit_line(record, &stamp, suggestion.data, &lines);
    }
    if (lines.failed)
        return fail_memory(error);
    return audit_file_write(&auditor->file, stamp.time.tv_sec, lines.data, lines.size, error);
}

static bool attempt(struct auditor *auditor, const struct record *record, struct error *error)
{
    bool written = start(auditor, error) && append(auditor, record, error);
    bool news = !written && !auditor->failed;
    auditor->failed |= !written;
    auditor->dropped = written ? 0 : auditor->dropped + 1;
    return !news;
}

bool auditor_record(struct auditor *auditor, const struct record *record, struct error *error)
{
    if (!auditor->on || (record->verdict.outcome != VERDICT_DENY && !auditor->wants_allowed))
        return true;
    if (admit(auditor, record))
        return attempt(auditor, record, error);
    auditor->dropped++;
    return true;
}

bool auditor_close(struct auditor *auditor, struct error *error)
{
    bool fine = !auditor->dropped || attempt(auditor, NULL, error);
    audit_file_close(&auditor->file);
    return fine;
}
