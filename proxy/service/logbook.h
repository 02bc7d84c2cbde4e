/* What the service tells its operator: lines on standard error, and the audit log, whose records
 * the workers format and the master writes. */
#pragma once

#include "policy/audit/audit_file.h"
#include "policy/core/record.h"
#include "proxy/service/account.h"
#include "proxy/service/service.h"

/* One line on standard error. */
void logbook_say(const struct service_options *options, const char *format, ...) PRINTF_LIKE(2, 3);
/* The line of --monitor or --debug, if either asks for it. */
void logbook_show(const struct service_options *options, const struct record *record);
/* False if audit.level leaves the record out. */
bool logbook_format(struct buffer *out, const struct policy_audit *audit, const char *session,
                    const struct record *record);

/* The caller owns the struct, which is valid once logbook_open has been called. */
struct logbook {
    const struct service_options *options;
    struct audit_file file;
    bool failing;
};

/* While still root: makes the folder of root's default log. */
void logbook_prepare(const struct policy_audit *audit, const struct user_account *account);
/* Only a log that was asked for by name must be writable from the start. */
bool logbook_open(struct logbook *logbook, const struct service_options *options,
                  const struct policy *policy, const struct place *place,
                  const struct user_account *account, struct error *error) MUST_USE;
/* Returns how many of the lines were lost, and says so when that begins. */
size_t logbook_write(struct logbook *logbook, const char *lines, size_t size);
void logbook_close(struct logbook *logbook);
