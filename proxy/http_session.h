/* Private to proxy/: reads a client's HTTP/1 requests, authenticates each, and has it routed. */
#pragma once

#include "proxy/session.h"

enum step http_start(struct session *session);
