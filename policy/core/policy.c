#include "policy/core/policy.h"

#include "base/text.h"
#include <string.h>

bool origin_is_always(const struct origin *origin)
{
    return origin->file && text_starts(origin->file, ALWAYS_ORIGIN);
}

const char *origin_file(const struct origin *origin)
{
    return origin_is_always(origin) ? origin->file + strlen(ALWAYS_ORIGIN) : origin->file;
}

bool origin_is_template(const struct origin *origin)
{
    return origin->file && text_starts(origin->file, TEMPLATE_ORIGIN);
}

bool origin_is_flag(const struct origin *origin)
{
    return origin->file && !origin->line;
}

const struct policy_source *policy_project(const struct policy *policy)
{
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].kind == SOURCE_PROJECT)
            return &policy->sources[i];
    return NULL;
}

bool policy_source_is_always(const struct policy_source *source)
{
    return source->kind == SOURCE_MANAGED && source->of_user;
}

const struct policy_source *policy_source_of(const struct policy *policy,
                                             const struct origin *origin)
{
    const char *name = origin_file(origin);
    if (origin_is_template(origin))
        name += strlen(TEMPLATE_ORIGIN);
    for (size_t i = policy->source_count; i-- > 0;)
        if (text_equal(policy->sources[i].name, name) &&
            policy_source_is_always(&policy->sources[i]) == origin_is_always(origin))
            return &policy->sources[i];
    return NULL;
}

size_t policy_precedence(const struct policy *policy, const struct origin *origin)
{
    if (origin->managed)
        return SIZE_MAX;
    const struct policy_source *source = policy_source_of(policy, origin);
    size_t position = source ? (size_t)(source - policy->sources) : 0;
    if (origin_is_template(origin))
        return position;
    return source ? policy->source_count + position : SIZE_MAX - 1;
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    policy_free(policy->lender);
    arena_free(&policy->arena);
    free(policy);
}

bool policy_uses_gateway(const struct policy *policy)
{
    return text_equal(policy->ssh.mode.text, "gateway");
}
