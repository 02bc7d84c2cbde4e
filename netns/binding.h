/* Binds sockets and reads their addresses. A function that fails leaves the cause in errno. */
#pragma once

#include "policy/net/host.h"

/* 127.0.0.1 or ::1. */
struct address loopback_address(sa_family_t family);
/* An IPv6 socket is made IPv6-only. With port 0 the kernel chooses a port. */
bool bind_to(int fd, const struct address *address, uint16_t port) MUST_USE;
bool listen_on(int fd, const struct address *address, uint16_t port) MUST_USE;
bool bound_address(int fd, struct address *address, uint16_t *port) MUST_USE;
/* Closes a connection so that its peer sees a failure rather than an empty reply. */
void close_with_reset(int fd);
