/* Connects to the first hop as the proxy would: with the rules on addresses, and through the parent
 * proxy. That is done by a child which is confined as the proxy is. */
#pragma once

#include "launcher/linux/gateway/session/hops.h"

/* The caller closes `*socket`. It is -1 if the user's ProxyCommand is to connect. */
bool dialer_connect(const struct ssh_session *session, const struct ssh_hop *hop, int *socket,
                    struct error *error) MUST_USE;
