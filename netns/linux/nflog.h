/* Reports the packets that the nftables rules rejected, which it reads from NFLOG. It passes the
 * refusals of the sandbox's own loopback to the port watch. It borrows what it is given, including
 * the socket. */
#pragma once

#include "netns/fake_ip.h"
#include "netns/linux/services.h"

/* `fd` is a netfilter socket in the sandbox's network. Returns NULL if the kernel has no NFLOG. */
struct nflog *nflog_new(const struct services *services, const struct fake_ips *fake_ips, int fd);
/* Reads all that is queued. Only for a sandbox that has ended, and so can add no more. */
void nflog_drain(struct nflog *nflog);
void nflog_free(struct nflog *nflog);
