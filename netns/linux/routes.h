/* Addresses and routes on the sandbox's loopback device, the only one that it has. `fd` is a
 * routing socket of that network. Failures leave the cause in errno. */
#pragma once

#include "policy/net/host.h"

/* Gives the sandbox its own address. Resolvers return no address of a family in which the machine
 * has nothing but loopback. In IPv4 this also makes every fake address local. */
bool routes_add_address(int fd, sa_family_t family) MUST_USE;
/* Sends every address to the device, where the redirect meets it. */
bool routes_add_default(int fd, sa_family_t family) MUST_USE;
