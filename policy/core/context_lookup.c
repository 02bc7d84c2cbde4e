/* Functions that read a context. They are kept out of context.c, which calls getpwuid_r and so
 * can't be linked into the static init. */
#include "policy/core/context.h"

#include "base/path.h"
#include "base/text.h"

const char *context_variable(const struct context *context, const char *name)
{
    const char *value = text_variable(context->environment, name);
    return value && *value ? value : NULL;
}

bool context_expand_from(const struct context *context, const char *folder, const char *path,
                         char out[PATH_MAX], struct error *error)
{
    const char *in_home = path_after_tilde(path);
    if (in_home && !context->home[0])
        return fail(error, "\"%s\" needs a home folder; set HOME", path);
    return path_join(out, in_home ? context->home : folder, in_home ? in_home : path) ||
           fail(error, "the path \"%.80s...\" is longer than %d bytes", path, PATH_MAX - 1);
}

bool context_expand(const struct context *context, const char *path, char out[PATH_MAX],
                    struct error *error)
{
    return context_expand_from(context, context->cwd, path, out, error);
}
