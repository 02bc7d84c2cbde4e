#include "policy/plan.h"

#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"

static bool build(struct plan *plan, const struct policy_request *request, struct error *error)
{
    plan->policy = policy_load(request, &plan->place, error);
    if (!plan->policy)
        return false;
    plan->network = net_rules_build(plan->policy, NET_FOR_SANDBOX, error);
    if (!plan->network)
        return false;
    plan->filesystem = fs_rules_build(plan->policy, &plan->place, error);
    if (!plan->filesystem)
        return false;
    plan->commands = command_rules_build(&plan->policy->command, error);
    if (!plan->commands)
        return false;
    plan->ssh = ssh_rules_build(plan->policy, error);
    return plan->ssh != NULL;
}

struct plan *plan_load(const struct policy_request *request, const struct place *place,
                       struct error *error)
{
    struct plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        error_set(error, "out of memory");
        return NULL;
    }
    plan->place = *place;
    if (build(plan, request, error))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    ssh_rules_free(plan->ssh);
    command_rules_free(plan->commands);
    if (plan->filesystem)
        fs_rules_free(plan->filesystem);
    if (plan->network)
        net_rules_free(plan->network);
    if (plan->policy)
        policy_free(plan->policy);
    free(plan);
}
