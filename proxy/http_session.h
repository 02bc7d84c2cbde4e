/* Private to proxy/: reads a client's HTTP/1 requests, authenticates each, and has it routed. */
#pragma once

#include "proxy/session.h"

enum step http_start(struct session *session);
/* Goes on from any frontend once the client knows that its tunnel is open: reads the requests in it
 * if its host is terminated, and otherwise relays it. */
enum step http_enter_tunnel(struct session *session);
