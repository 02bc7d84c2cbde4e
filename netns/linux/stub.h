/* The sandbox's name server. It answers from the policy alone and never sends a query on, so a name
 * can't carry data out. It borrows what it is given, and owns its socket. */
#pragma once

#include "netns/fake_ip.h"
#include "netns/linux/services.h"

/* Called when a new name gets its fake address. Returning true holds back this reply, and all later
 * ones, until stub_resume. */
typedef bool stub_prepare(void *argument, const struct address *address);

/* Serves 127.0.0.1:53, which is also the default of a resolver with no configuration. It owns `fd`,
 * even when it fails. */
struct stub *stub_new(const struct services *services, struct fake_ips *fake_ips, int fd,
                      struct error *error);
void stub_free(struct stub *stub);

void stub_on_new_name(struct stub *stub, stub_prepare *prepare, void *argument);
void stub_resume(struct stub *stub);
