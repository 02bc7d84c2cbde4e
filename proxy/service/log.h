/* The service's messages on standard error, and the location of its audit log. */
#pragma once

#include "policy/audit/audit_writer.h"
#include "policy/core/record.h"
#include "proxy/service/privdrop.h"
#include "proxy/service/service.h"

/* Prints one line on standard error. */
void log_message(const struct service_options *options, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints the record's line, if --monitor or --debug asks for it. */
void log_monitor(const struct service_options *options, const struct record *record);

/* Makes the folder of root's default log. Call it before dropping privileges. */
void log_prepare(const struct policy_audit *audit, const struct privdrop *privdrop);
/* Sets up the file of a writer from audit_writer_init_service. A log named by audit.file must be
 * writable now; the default log is opened on first use. */
bool log_open(struct audit_writer *log, const struct policy *policy, const struct context *context,
              const struct privdrop *privdrop, struct error *error) MUST_USE;
