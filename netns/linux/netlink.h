/* Builds netlink requests in a buffer and sends them together. A message or nested attribute is
 * opened, filled and closed; opening returns the offset that closing needs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* `header` is the family-specific header that follows struct nlmsghdr. */
size_t netlink_open(struct buffer *out, unsigned type, unsigned flags, const void *header,
                    size_t size);
void netlink_close(struct buffer *out, size_t start);
/* A message for a subsystem of netfilter. `resource` is in host order. */
size_t netfilter_open(struct buffer *out, unsigned type, unsigned flags, unsigned family,
                      unsigned resource);

size_t attribute_open(struct buffer *out, unsigned type);
void attribute_close(struct buffer *out, size_t start);
void attribute_add(struct buffer *out, unsigned type, const void *bytes, size_t size);
void attribute_add_text(struct buffer *out, unsigned type, const char *text);
/* Writes the value in network byte order, as netfilter expects. */
void attribute_add_u32(struct buffer *out, unsigned type, uint32_t value);

/* The kernel acts before the call returns, so this never waits. It succeeds if some message was
 * acknowledged and none refused; otherwise the cause is in errno. */
bool netlink_commit(int fd, const struct buffer *request) MUST_USE;
/* Whether the socket belongs to another network namespace than ours. Callers check this first, so
 * that no mistake can reconfigure the host. */
bool netlink_is_foreign(int fd) MUST_USE;
