#include "launcher/darwin/scratch.h"

#include "base/path.h"
#include "base/text.h"
#include "base/tree.h"
#include "launcher/darwin/host.h"
#include <sys/stat.h>
#include <unistd.h>

/* Short, since the path of a socket in it must fit in 104 bytes. */
#define NAME_TEMPLATE "pk.XXXXXX"

/* Apple's own programs ask confstr for these folders, and it appends DIRHELPER_USER_DIR_SUFFIX. */
bool scratch_make(struct scratch *scratch, struct strvec *variables, struct error *error)
{
    char path[PATH_MAX];
    if (!host_folder(HOST_TEMPORARY, path) || !path_join(path, path, NAME_TEMPLATE) ||
        !mkdtemp(path))
        return fail_errno(error, "can't make the sandbox's temporary folder");
    text_copy(scratch->temporary, sizeof scratch->temporary, path);
    const char *name = path_base(scratch->temporary);
    if (!host_folder(HOST_CACHE, path) || !path_join(path, path, name) || mkdir(path, 0700) != 0)
        return fail_errno(error, "can't make the sandbox's cache folder");
    text_copy(scratch->cache, sizeof scratch->cache, path);
    strvec_printf(variables, "TMPDIR=%s", scratch->temporary);
    strvec_printf(variables, "XDG_RUNTIME_DIR=%s", scratch->temporary);
    strvec_printf(variables, "TMPPREFIX=%s/zsh", scratch->temporary);
    strvec_printf(variables, "DIRHELPER_USER_DIR_SUFFIX=%s", name);
    return true;
}

void scratch_remove(const struct scratch *scratch)
{
    if (scratch->temporary[0])
        tree_remove(scratch->temporary);
    if (scratch->cache[0])
        tree_remove(scratch->cache);
}
