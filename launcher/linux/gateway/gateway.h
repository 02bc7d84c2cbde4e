/* picket's end of the SSH gateway. It accepts the sandbox's connections and reads nothing from
 * them: each goes to a process of picket-ssh (launcher/linux/gateway/session/session.h), whose
 * records come back here. It borrows the loop and the sink. Every function takes NULL for no
 * gateway. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

#define GATEWAY_MAX_SESSIONS 64

struct event_base;

struct gateway *gateway_new(struct event_base *base, const struct ruleset *ruleset,
                            const struct sink *sink, struct error *error);
/* The sockets that the init is to bind, or -1. The gateway keeps them. */
int gateway_socket(const struct gateway *gateway);
int gateway_agent_socket(const struct gateway *gateway);
/* Call once the init has bound them. */
void gateway_open(struct gateway *gateway);
/* Later sessions get a copy of these rules. */
bool gateway_set_ruleset(struct gateway *gateway, const struct ruleset *ruleset,
                         struct error *error) MUST_USE;
/* Ends every session, and passes on its last records. */
void gateway_close(struct gateway *gateway);
void gateway_free(struct gateway *gateway);
