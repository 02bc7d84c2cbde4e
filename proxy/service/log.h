/* The wording of the service's messages, and the location of its audit log. */
#pragma once

#include "policy/audit/audit_writer.h"
#include "policy/core/record.h"
#include "proxy/service/privdrop.h"
#include "proxy/service/service.h"

/* Adds the error that ends a worker, as one line. */
void log_format_failure(const struct error *error, struct buffer *line);
/* Adds the text as one line for standard error. Like the next, it starts with a square bracket. */
void log_format_message(const struct service_options *options, const char *text,
                        struct buffer *line);
/* Adds the record's line. Returns false if neither --monitor nor --debug asks for it. */
bool log_format_record(const struct service_options *options, const struct record *record,
                       struct buffer *line);

/* Makes the folder of root's default log. Call it before dropping privileges. */
void log_prepare(const struct policy_audit *audit, const struct privdrop *privdrop);
/* Sets up the file of a writer from audit_writer_init_service. A log named by audit.file must be
 * writable now; the default log is opened on first use. */
bool log_open(struct audit_writer *log, const struct policy *policy, const struct context *context,
              const struct privdrop *privdrop, struct error *error) MUST_USE;
