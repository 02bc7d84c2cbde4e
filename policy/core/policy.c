#include "policy/core/policy.h"

#include "base/text.h"
#include <string.h>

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

const struct policy_source *policy_source_of(const struct policy *policy,
                                             const struct origin *origin)
{
    const char *name = origin->file;
    if (origin_is_template(origin))
        name += strlen(TEMPLATE_ORIGIN);
    for (size_t i = policy->source_count; i-- > 0;)
        if (text_equal(policy->sources[i].name, name))
            return &policy->sources[i];
    return NULL;
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    policy_free(policy->lender);
    arena_free(&policy->arena);
    free(policy);
}
