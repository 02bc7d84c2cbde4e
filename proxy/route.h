/* Private to proxy/: checks a route's target against the rules, then connects or refuses. This part
 * is the same for every client protocol, and goes on through the route's frontend. */
#pragma once

#include "proxy/session.h"

/* Checks the target, asking the user if need be, and connects if it is allowed. */
enum step route_decide(struct session *session);
enum step route_deny(struct session *session, const struct verdict *verdict);
/* How an allowed target is dialled. */
struct dial_request route_dial_request(const struct session *session);
/* Reaches a target that has been allowed, on the last request's connection if that is still good.
 */
enum step route_connect(struct session *session);
/* Words a failed dial for the client. Returns true if it counts as a denial, and fills that in. */
bool route_explain_failure(const struct session *session, const struct dial_result *result,
                           struct buffer *text, struct verdict *denial);
/* Checks a ClientHello or SSH banner that the inspector found. Returns whether the tunnel may
 * continue. */
bool route_check_finding(struct session *session, const struct finding *finding);
