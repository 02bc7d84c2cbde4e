#include "policy/ruleset.h"

#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_keys.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"

bool ruleset_rebuild_paths(struct ruleset *ruleset, struct error *error)
{
    struct fs_rules *rules = fs_rules_build(ruleset->policy, &ruleset->context, error);
    if (!rules)
        return false;
    if (policy_uses_gateway(ruleset->policy) &&
        !ssh_keys_protect(rules, ruleset->policy, &ruleset->context, error)) {
        fs_rules_free(rules);
        return false;
    }
    fs_rules_free(ruleset->filesystem);
    ruleset->filesystem = rules;
    ruleset->project = rules->project;
    return true;
}

static bool build_parts(struct ruleset *ruleset, struct error *error)
{
    ruleset->network = net_rules_build(ruleset->policy, NET_FOR_SANDBOX, error);
    if (!ruleset->network || !ruleset_rebuild_paths(ruleset, error))
        return false;
    ruleset->commands = command_rules_build(&ruleset->policy->command, error);
    if (!ruleset->commands)
        return false;
    if (ruleset->policy->git.push.count && net_rules_mode(ruleset->network) != NET_HOST)
        command_rules_spare_git_push(ruleset->commands);
    ruleset->ssh = ssh_rules_build(ruleset->policy, error);
    return ruleset->ssh != NULL;
}

struct ruleset *ruleset_compile(struct policy *policy, const struct context *context,
                                struct error *error)
{
    struct ruleset *ruleset = allocate(sizeof *ruleset, error);
    if (!ruleset) {
        policy_free(policy);
        return NULL;
    }
    ruleset->context = *context;
    ruleset->policy = policy;
    if (build_parts(ruleset, error))
        return ruleset;
    ruleset_free(ruleset);
    return NULL;
}

struct ruleset *ruleset_load(const struct policy_request *request, const struct context *context,
                             struct error *error)
{
    struct policy *policy = policy_load(request, context, error);
    return policy ? ruleset_compile(policy, context, error) : NULL;
}

const char *ruleset_path_start(const struct ruleset *ruleset)
{
    return ruleset->filesystem->start;
}

static void free_parts(struct ruleset *ruleset)
{
    ssh_rules_free(ruleset->ssh);
    command_rules_free(ruleset->commands);
    if (ruleset->filesystem)
        fs_rules_free(ruleset->filesystem);
    if (ruleset->network)
        net_rules_free(ruleset->network);
    ruleset->ssh = NULL;
    ruleset->commands = NULL;
    ruleset->filesystem = NULL;
    ruleset->network = NULL;
}

bool ruleset_rebuild(struct ruleset *ruleset, struct error *error)
{
    free_parts(ruleset);
    return build_parts(ruleset, error);
}

void ruleset_free(struct ruleset *ruleset)
{
    if (!ruleset)
        return;
    free_parts(ruleset);
    if (ruleset->policy)
        policy_free(ruleset->policy);
    free(ruleset);
}
