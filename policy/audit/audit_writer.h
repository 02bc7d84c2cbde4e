/* A run's share of the audit log: which records go in, and how many. The caller owns the struct,
 * which borrows the ruleset. */
#pragma once

#include "policy/audit/audit_file.h"
#include "policy/audit/record_text.h"
#include "policy/ruleset.h"

/* Records that may still be written, in thousandths. */
struct allowance {
    uint64_t left;
    uint64_t updated_ms;
};

struct audit_writer {
    const struct ruleset *ruleset;
    bool on, wants_allowed;
    bool started, failed;
    struct audit_file file;
    char session[AUDIT_SESSION_SIZE];
    struct allowance denials, others;
    uint64_t recent[256]; /* hashes of subjects */
    uint64_t dropped;
};

void audit_writer_init(struct audit_writer *audit_writer, const struct ruleset *ruleset);
/* These are false only for the run's first failure. Later records are tried all the same. */
bool audit_writer_record(struct audit_writer *audit_writer, const struct record *record,
                         struct error *error) MUST_USE;
bool audit_writer_close(struct audit_writer *audit_writer, struct error *error) MUST_USE;
