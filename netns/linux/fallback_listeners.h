/* Transparent mode for a kernel without nftables. When a name gets its fake address, this listens
 * at that address on ports 22, 80, 443 and those that rules name. It borrows what it is given. */
#pragma once

#include "netns/linux/stub.h"

struct fallback_listeners *fallback_listeners_new(const struct services *services,
                                                  const struct fake_ips *fake_ips,
                                                  struct stub *stub, struct error *error);
void fallback_listeners_free(struct fallback_listeners *fallback);
