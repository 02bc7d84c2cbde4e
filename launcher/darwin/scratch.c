#include "launcher/darwin/scratch.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/darwin/host.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Short, since the path of a socket in it must fit in 104 bytes. */
#define NAME_TEMPLATE "pk.XXXXXX"
#define MOST_DEPTH 200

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

/* Never follows a symlink. Folders may have been left read-only, as Go leaves its modules. */
static void remove_tree(int parent, const char *name, unsigned depth)
{
    if (unlinkat(parent, name, 0) == 0 || depth == MOST_DEPTH ||
        fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    AUTO_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    fd_take(&fd);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            remove_tree(dirfd(folder), entry->d_name, depth + 1);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void scratch_remove(const struct scratch *scratch)
{
    if (scratch->temporary[0])
        remove_tree(AT_FDCWD, scratch->temporary, 0);
    if (scratch->cache[0])
        remove_tree(AT_FDCWD, scratch->cache, 0);
}
