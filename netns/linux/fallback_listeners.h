/* Transparent mode for a kernel without nftables: once a name has its fake address, listeners
 * there take the ports that a client is likely to want. It borrows what it is given. */
#pragma once

#include "netns/linux/stub.h"

struct fallback_listeners *fallback_listeners_new(const struct services *services,
                                                  const struct fake_ips *fake_ips,
                                                  struct stub *stub, struct error *error);
void fallback_listeners_free(struct fallback_listeners *fallback);
