/* Reports what the redirect's rules turned away, from the kernel's log of those packets. It borrows
 * what it is given, the socket too. */
#pragma once

#include "netns/fake_ip.h"
#include "netns/linux/services.h"

/* `fd` is a netfilter socket of the sandbox's network. NULL if the kernel keeps no such log. */
struct nflog *nflog_new(const struct services *services, const struct fake_ips *fake_ips, int fd);
void nflog_free(struct nflog *nflog);
