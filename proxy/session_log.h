/* Private to proxy/: turns a session's decisions into audit records, and a denial into text for the
 * client. */
#pragma once

#include "proxy/session.h"

/* Asks the user whether to allow the request. Returns a handle for withdrawing the question, or
 * NULL if nobody can be asked. */
void *session_log_ask(struct session *session, sink_answer *answer);

/* Call this before each request is decided. It starts the clock and the byte counts. */
void session_log_begin(struct session *session);
/* Makes the route's verdict the pending record. If `result` is NULL, what an earlier one knew of
 * the server is kept. */
void session_log_open(struct session *session, const struct dial_result *result);
/* Notes the status that the client was sent. A sandbox's proxy writes the record now; a shared one
 * waits for the byte counts. */
void session_log_answer(struct session *session, struct reply reply);
/* Records that a ClientHello or SSH banner in an allowed tunnel was denied. `name` is the TLS
 * server name, or NULL. */
void session_log_overrule(struct session *session, const struct verdict *verdict,
                          const struct host *name, bool report_only);

void session_log_explain(const struct session *session, struct buffer *out);

/* For an exchange that shares its connection with others: returns the record of its verdict, which
 * the caller completes, writes and frees. Returns NULL if memory ran out. */
struct record *session_log_draft_exchange(const struct session *session,
                                          const struct filter_chain *chain);
