/* Private to proxy/: turns a session's decisions into audit records, and a denial into text for the
 * client. */
#pragma once

#include "proxy/session.h"

/* Asks the user whether to allow the request. Returns a handle for withdrawing the question, or
 * NULL if nobody can be asked. */
void *session_log_ask(struct session *session, sink_answer *answer);

/* Call this before each request is decided. It starts the clock and the byte counts. */
void session_log_begin(struct session *session);
/* Starts a pending record of the request's verdict. `result` may be NULL. */
void session_log_open(struct session *session, const struct dial_result *result);
/* Notes the status that the client was sent. A sandbox's proxy writes the record now; a shared one
 * waits for the byte counts. */
void session_log_answer(struct session *session, struct reply reply);
/* Records that a ClientHello or SSH banner in an allowed tunnel was denied. `name` is the TLS
 * server name, or NULL. */
void session_log_overrule(struct session *session, const struct verdict *verdict,
                          const struct host *name, bool report_only);
/* Writes the pending record, if there is one. */
void session_log_close(struct session *session);

void session_log_explain(const struct session *session, struct buffer *out);
