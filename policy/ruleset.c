#include "policy/ruleset.h"

#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"

static bool compile_rules(struct ruleset *ruleset, const struct policy_request *request,
                          struct error *error)
{
    ruleset->policy = policy_load(request, &ruleset->context, error);
    if (!ruleset->policy)
        return false;
    ruleset->network = net_rules_build(ruleset->policy, NET_FOR_SANDBOX, error);
    if (!ruleset->network)
        return false;
    ruleset->filesystem = fs_rules_build(ruleset->policy, &ruleset->context, error);
    if (!ruleset->filesystem)
        return false;
    ruleset->commands = command_rules_build(&ruleset->policy->command, error);
    if (!ruleset->commands)
        return false;
    ruleset->ssh = ssh_rules_build(ruleset->policy, error);
    return ruleset->ssh != NULL;
}

struct ruleset *ruleset_load(const struct policy_request *request, const struct context *context,
                             struct error *error)
{
    struct ruleset *ruleset = calloc(1, sizeof *ruleset);
    if (!ruleset) {
        error_set(error, "out of memory");
        return NULL;
    }
    ruleset->context = *context;
    if (compile_rules(ruleset, request, error))
        return ruleset;
    ruleset_free(ruleset);
    return NULL;
}

void ruleset_free(struct ruleset *ruleset)
{
    if (!ruleset)
        return;
    ssh_rules_free(ruleset->ssh);
    command_rules_free(ruleset->commands);
    if (ruleset->filesystem)
        fs_rules_free(ruleset->filesystem);
    if (ruleset->network)
        net_rules_free(ruleset->network);
    if (ruleset->policy)
        policy_free(ruleset->policy);
    free(ruleset);
}
