/* Reading a place. Apart from context.c, whose user look-up can't be linked into the static init.
 */
#include "policy/core/context.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>

const char *context_variable(const struct context *context, const char *name)
{
    const char *value = text_variable(context->environment, name);
    return value && *value ? value : NULL;
}

bool context_expand(const struct context *context, const char *path, char out[PATH_MAX],
                    struct error *error)
{
    const char *folder = context->cwd, *rest = path;
    if (path[0] == '~' && (!path[1] || path[1] == '/')) {
        if (!context->home[0])
            return fail(error, "\"%s\" needs a home folder; set HOME", path);
        folder = context->home;
        rest = path + 1 + strspn(path + 1, "/");
    }
    return path_join(out, folder, rest) ||
           fail(error, "the path \"%.80s...\" is longer than %d bytes", path, PATH_MAX - 1);
}
