/* Private to proxy/: relays a tunnel's bytes in both directions until both have ended. The first
 * bytes go through the inspector. */
#pragma once

#include "proxy/session.h"

enum step tunnel_start(struct session *session);
