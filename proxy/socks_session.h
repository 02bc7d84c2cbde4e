/* Private to proxy/: the server's side of the SOCKS5 handshake. */
#pragma once

#include "proxy/session.h"

enum step socks_start(struct session *session);
