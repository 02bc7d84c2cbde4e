/* `picket --conversation ID`: the named sandbox in which the commands of one conversation with an
 * agent run, so that a server or a file that one command leaves is there for the next.
 *
 * A running sandbox keeps the policy that it started with, whereas an agent's next command must
 * meet the policy as it now is. So the name includes a digest of the policy, and a change leads to
 * a new sandbox. The digest leaves out the hosts and ports that a running sandbox can read again.
 */
#pragma once

#include "policy/ruleset.h"

#define CONVERSATION_ID_MAX 48

struct conversation {
    char sandbox[CONVERSATION_ID_MAX + 16];
    bool rereads_hosts; /* the sandbox must read its policy's hosts again before each command */
};

/* An agent's file tools run on the host. If the policy lets them write to its /tmp, commands get
 * that /tmp too, unless the policy sets shareTmp or limits.tmpSize, or that would open sockets that
 * the policy doesn't: ssh-agent, tmux and editors make theirs in /tmp at any time. Afterwards the
 * ruleset must not be used for a run. */
bool conversation_shares_tmp(struct ruleset *ruleset, bool *shares, struct error *error) MUST_USE;
/* `request` is the one from which the ruleset was loaded. */
bool conversation_init(struct conversation *conversation, const char *id,
                       const struct policy_request *request, const struct ruleset *ruleset,
                       struct error *error) MUST_USE;
