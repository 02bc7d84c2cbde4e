/* Writes records to the audit log for a run, the library, a hook or the service. It chooses the
 * records that audit.level asks for, formats them, appends them and counts those that are lost.
 *
 * A run does all of that in audit_writer_record. Its records are rate-limited, it never waits for a
 * reader, and the next record that it writes says how many were left out. The service splits the
 * work between processes: each worker calls audit_writer_format and queues the line for the master,
 * which calls audit_writer_write.
 *
 * The caller owns the struct, and uses it from one thread. */
#pragma once

#include "policy/audit/audit_file.h"
#include "policy/audit/record_text.h"
#include "policy/ruleset.h"

/* A token bucket. `left` counts thousandths of a record. */
struct audit_bucket {
    uint64_t left;
    uint64_t updated_ms;
};

struct audit_writer {
    const struct ruleset *ruleset; /* borrowed; NULL in the service */
    bool on, wants_allowed;
    bool started; /* a run's `file` and `session` are set */
    bool failing; /* a failure has been returned, and the next one won't be */
    struct audit_file file;
    char session[AUDIT_SESSION_SIZE];
    struct audit_bucket denials, connections, others;
    uint64_t recent[256]; /* hashes of subjects */
    uint64_t dropped;
};

void audit_writer_init(struct audit_writer *writer, const struct ruleset *ruleset);
/* These two return false only for a run's first failure. Later records are still tried. */
bool audit_writer_record(struct audit_writer *writer, const struct record *record,
                         struct error *error) MUST_USE;
bool audit_writer_close(struct audit_writer *writer, struct error *error) MUST_USE;

/* For the service, whose default level is "all". The master then sets up `file` itself. */
void audit_writer_init_service(struct audit_writer *writer, const struct policy *policy,
                               const char *session);
/* Adds the record's line to `out`. Returns false if audit.level leaves the record out. */
bool audit_writer_format(const struct audit_writer *writer, const struct record *record,
                         struct buffer *out);
/* Appends whole lines, and adds the number that were lost to `lost`. Returns false when lines start
 * being lost, but not while that lasts. */
bool audit_writer_write(struct audit_writer *writer, time_t now, const char *lines, size_t size,
                        uint64_t *lost, struct error *error) MUST_USE;
