/* Reading a place. Apart from place.c, whose user look-up can't be linked into the static init. */
#include "policy/core/place.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>

const char *place_variable(const struct place *place, const char *name)
{
    const char *value = text_variable(place->environment, name);
    return value && *value ? value : NULL;
}

bool place_expand(const struct place *place, const char *path, char out[PATH_MAX],
                  struct error *error)
{
    const char *folder = place->cwd, *rest = path;
    if (path[0] == '~' && (!path[1] || path[1] == '/')) {
        if (!place->home[0])
            return fail(error, "\"%s\" needs a home folder; set HOME", path);
        folder = place->home;
        rest = path + 1 + strspn(path + 1, "/");
    }
    return path_join(out, folder, rest) ||
           fail(error, "the path \"%.80s...\" is longer than %d bytes", path, PATH_MAX - 1);
}
