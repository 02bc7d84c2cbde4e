/* The ssh section as verdicts on hosts; policy/exec/command_check.h judges whole ssh commands. The
 * rules borrow the policy, or the bytes that they were decoded from. All but ssh_rules_build uses
 * libc alone. */
#pragma once

#include "base/cursor.h"
#include "policy/core/verdict.h"

struct ssh_rules *ssh_rules_build(const struct policy *policy, struct error *error);
void ssh_rules_free(struct ssh_rules *rules);
void ssh_rules_encode(const struct ssh_rules *rules, struct buffer *out);
struct ssh_rules *ssh_rules_decode(struct cursor *in, struct error *error);

/* Here and below, NULL stands for rules that are not in force. */
bool ssh_rules_in_force(const struct ssh_rules *rules);
/* The rules for checks of ssh's command line in a sandbox: NULL if the gateway judges instead. */
const struct ssh_rules *ssh_rules_if_direct(const struct ssh_rules *rules);
/* May a tunnel that the network rules allow carry SSH? `host` is the text of a struct host. */
struct verdict ssh_check_tunnel(const struct ssh_rules *rules, const char *host);
