#include "policy/core/rule_path.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>

bool rule_path(const struct rule *rule, const struct context *context, char out[PATH_MAX],
               struct error *error)
{
    const char *file = origin_file(&rule->origin);
    if (!file || *file != '/')
        return context_expand(context, rule->text, out, error);
    text_copy(out, PATH_MAX, file);
    path_up(out);
    return context_expand_from(context, out, rule->text, out, error);
}

bool rule_names_file(const struct rule *rule)
{
    return rule->text && strpbrk(rule->text, "/.");
}
