#include "policy/core/policy.h"

#include "base/text.h"
#include <string.h>

bool origin_is_template(const struct origin *origin)
{
    return origin->file && text_starts(origin->file, TEMPLATE_ORIGIN);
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
    if (policy)
        arena_free(&policy->arena);
    free(policy);
}
