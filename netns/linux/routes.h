/* Addresses and routes on the sandbox's loopback device, the only one that it has. `fd` is a
 * routing socket of that network. Failures leave the cause in errno. */
#pragma once

#include "policy/net/host.h"

/* Gives the sandbox a non-loopback address. Without one, getaddrinfo with AI_ADDRCONFIG returns no
 * addresses of that family. In IPv4 this also makes every fake address local. */
bool routes_add_address(int fd, sa_family_t family) MUST_USE;
/* Adds a default route through the loopback device, so that every packet reaches the nftables
 * rules. */
bool routes_add_default(int fd, sa_family_t family) MUST_USE;
