/* What the service tells its operator: lines on standard error, and the audit log, whose records
 * the workers format and the master writes. */
#pragma once

#include "policy/audit/audit_writer.h"
#include "policy/core/record.h"
#include "proxy/service/privdrop.h"
#include "proxy/service/service.h"

/* One line on standard error. */
void log_message(const struct service_options *options, const char *format, ...) PRINTF_LIKE(2, 3);
/* The line of --monitor or --debug, if either asks for it. */
void log_monitor(const struct service_options *options, const struct record *record);

/* While still root: makes the folder of root's default log. */
void log_prepare(const struct policy_audit *audit, const struct privdrop *privdrop);
/* Only a log that was asked for by name must be writable from the start. */
bool log_open(struct audit_writer *log, const struct policy *policy, const struct context *context,
              const struct privdrop *privdrop, struct error *error) MUST_USE;
