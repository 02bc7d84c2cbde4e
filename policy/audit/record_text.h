/* Formats a record as a line of the monitor or of the audit log. Each line ends in a line break,
 * and holds no other control character. */
#pragma once

#include "policy/core/record.h"
#include <time.h>

/* How every audit record starts; the date follows. */
#define AUDIT_LINE_START "{\"v\":1,\"ts\":\""
#define AUDIT_SESSION_SIZE 17

/* What an audit record says besides the decision. */
struct audit_stamp {
    struct timespec time;
    const char *session;
    uint32_t pid;    /* picket's own; 0 leaves it out */
    const char *cwd; /* may be NULL */
};

/* Makes a random name for a run or a service. */
void audit_new_session(char out[AUDIT_SESSION_SIZE]);

/* `suggestion` may be NULL. */
void record_add_audit_line(const struct record *record, const struct audit_stamp *stamp,
                           const char *suggestion, struct buffer *out);
/* Adds the audit line that says how many records were left out. */
void record_add_audit_gap(const struct audit_stamp *stamp, uint64_t dropped, struct buffer *out);

void record_add_monitor_line(const struct record *record, const char *program, time_t time,
                             struct buffer *out);
/* The two parts of a monitor line: the head, such as "[picket:http] 08:56:03 ", and the rest
 * without its line break. */
void record_add_monitor_head(const char *program, const char *topic, time_t time,
                             struct buffer *out);
void record_add_monitor_body(const struct record *record, struct buffer *out);
/* Adds at most `max_bytes` of the text. A longer text is cut between characters and ends in
 * "...". */
void record_add_shortened(struct buffer *out, const char *text, size_t max_bytes);
