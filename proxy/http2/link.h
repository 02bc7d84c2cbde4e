/* Private to proxy/: a terminated tunnel that carries HTTP/2. The client's connection is paired
 * with one to the server, which is dialled when the first request has been allowed, and again if it
 * is lost. A server's GOAWAY is passed on, so that the client moves to a new tunnel. */
#pragma once

#include "proxy/session.h"

/* Call this with the client's preface still in its input. The proxy must have libnghttp2. */
enum step http2_start(struct session *session);
