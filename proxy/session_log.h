/* Private to proxy/: a session's decisions as records, and a denial as text for the client. */
#pragma once

#include "proxy/session.h"

/* Puts the session's verdict to the user. NULL if nobody can be asked. */
void *session_log_ask(struct session *session, sink_answer *answer);

/* A request is about to be decided. */
void session_log_begin(struct session *session);
/* Notes the session's verdict. `result` may be NULL. */
void session_log_open(struct session *session, const struct dial_result *result);
/* The client has its answer. The record is made now, unless it waits for the counts of bytes. */
void session_log_answer(struct session *session, struct reply reply);
/* Records the denial of what was found in a tunnel. `name` is NULL unless it was a server name. */
void session_log_overrule(struct session *session, const struct verdict *verdict,
                          const struct host *name, bool report_only);
/* Makes the record, if that has not been done. */
void session_log_close(struct session *session);

void session_log_explain(const struct session *session, struct buffer *out);
