/* Private to proxy/: carries one exchange over HTTP/1. It takes the request through the filters,
 * forwards it and its response, and streams both directions at once. */
#pragma once

#include "proxy/session.h"

/* Makes the session's exchange from a request whose head has been consumed, and takes that over.
 * Returns false if memory ran out. */
bool forward_prepare(struct session *session, struct http_request *request,
                     const struct http_head *head) MUST_USE;
/* A frontend's `allowed` and `connected`. */
enum step forward_filter(struct session *session);
enum step forward_send(struct session *session);
/* Sends the proxy's own text/plain response, and closes. */
enum step forward_refuse(struct session *session, unsigned status, const char *text);
