#include "cli/grant_flags.h"

#include "base/text.h"
#include "policy/tools/grant_value.h"

static const struct {
    size_t offset;
    const char *field, *flag;
} plain_lists[] = {
    {offsetof(struct grant_flags, domains), "network.allowedDomains", "--allow-domain"},
    {offsetof(struct grant_flags, requests), "network.allowedRequests", "--allow-request"},
    {offsetof(struct grant_flags, packages), "packages.except", "--allow-package"},
    {offsetof(struct grant_flags, commands), "command.allow", "--allow-command"},
    {offsetof(struct grant_flags, writable), "filesystem.allowWrite", "--allow-write"},
    {offsetof(struct grant_flags, readable), "filesystem.allowRead", "--allow-read"},
    {offsetof(struct grant_flags, sockets), "network.allowUnixSockets", "--allow-socket"},
};

void flagged_request_free(struct flagged_request *flagged)
{
    buffer_free(&flagged->grants);
    strvec_free(&flagged->ports);
    arena_free(&flagged->arena);
}

void flagged_request_add(struct flagged_request *flagged, const char *field, const char *value,
                         const char *flag)
{
    struct policy_grant grant = {field, value, flag};
    if (value)
        buffer_add(&flagged->grants, &grant, sizeof grant);
}

static bool update_request(struct flagged_request *flagged, struct error *error)
{
    flagged->request.grants = (const void *)flagged->grants.data;
    flagged->request.grant_count = flagged->grants.size / sizeof(struct policy_grant);
    return !flagged->grants.failed || fail_memory(error);
}

bool grant_flags_context(const char *workspace, struct context *context, struct error *error)
{
    char here[PATH_MAX];
    if (!context_init(context, NULL, NULL, error))
        return false;
    if (!workspace)
        return true;
    text_copy(here, sizeof here, context->cwd);
    if (!context_init(context, workspace, NULL, error))
        return false;
    text_copy(context->caller_cwd, PATH_MAX, here);
    return true;
}

/* The entries for a port or a variable depend on what the policy already has. */
static bool add_dependent_grants(const struct grant_flags *flags, struct flagged_request *flagged,
                                 const struct policy *policy, struct error *error)
{
    for (size_t i = 0; i < flags->local_ports.count; i++)
        if (!grant_expand_ports(flags->local_ports.items[i], &flagged->ports, error))
            return fail_within(error, "--allow-local");
    for (size_t i = 0; i < flagged->ports.count; i++)
        grant_add_local_port(&flagged->grants, &flagged->arena, policy, flagged->ports.items[i],
                             "--allow-local");
    for (size_t i = 0; i < flags->variables.count; i++)
        if (!grant_add_variable(&flagged->grants, policy, flags->variables.items[i], "--allow-env",
                                error))
            return fail_within(error, "--allow-env");
    return update_request(flagged, error);
}

bool grant_flags_apply(const struct grant_flags *flags, struct flagged_request *flagged,
                       struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(plain_lists); i++) {
        const struct strvec *values = (const void *)((const char *)flags + plain_lists[i].offset);
        for (size_t j = 0; j < values->count; j++)
            flagged_request_add(flagged, plain_lists[i].field, values->items[j],
                                plain_lists[i].flag);
    }
    flagged_request_add(flagged, "allowNestedSandboxes", flags->nested ? "true" : NULL,
                        "--allow-nested");
    flagged_request_add(flagged, "filesystem.enforcement", flags->enforcement, "--enforcement");
    if (!update_request(flagged, error) ||
        !grant_flags_context(flags->workspace, &flagged->context, error))
        return false;
    if (!flags->local_ports.count && !flags->variables.count)
        return true;
    struct policy *policy = policy_load(&flagged->request, &flagged->context, error);
    if (!policy)
        return false;
    bool added = add_dependent_grants(flags, flagged, policy, error);
    policy_free(policy);
    return added;
}

bool grant_flags_verify(const struct grant_flags *flags, const struct ruleset *ruleset,
                        struct error *error)
{
    for (size_t i = 0; i < flags->variables.count; i++) {
        AUTO_QUERY_RESULT struct query_result result = {0};
        AUTO_BUFFER struct buffer rule = {0};
        if (!query_run(ruleset, &(struct query){KIND_ENV, flags->variables.items[i]}, &result,
                       error))
            return false;
        if (verdict_allows(&result.verdict))
            continue;
        verdict_describe(&result.verdict, &rule);
        return fail(error, "--allow-env can't pass %s (%s); %s", result.subject, buffer_text(&rule),
                    result.verdict.advice ? result.verdict.advice : "a flag can't lift that rule");
    }
    return true;
}

const char *grant_flags_folder(const struct context *context)
{
    return context->caller_cwd[0] ? context->caller_cwd : context->cwd;
}
