/* Private to proxy/: opens a tunnel to a host whose requests must be read. The proxy plays the
 * server: it answers a ClientHello with a leaf for the target, and lets nothing but HTTP follow,
 * with or without TLS. No byte of the client's is relayed, and the real server is dialled only once
 * a request has been allowed. */
#pragma once

#include "proxy/session.h"

/* Call this once the client has been told that its tunnel is open. `read_requests` takes over when
 * the first request has begun. */
enum step terminate_start(struct session *session, session_stage *read_requests);
/* Call this when a request in such a tunnel begins or ends. */
void terminate_note_request(struct session *session);
