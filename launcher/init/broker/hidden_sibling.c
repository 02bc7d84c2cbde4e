#include "launcher/init/broker/hidden_sibling.h"

#include "base/fd.h"
#include "base/path.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define COPY_CHUNK ((size_t)1 << 20)

static bool is_shown_file(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
}

/* Whether the sandbox lacks the target, and sees a file beside it whose name is part of its own. */
static bool is_unseen_sibling(const struct target *target)
{
    if (faccessat(target->parent, target->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return false;
    AUTO_FD int fd = openat(target->parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    fd_take(&fd);
    const struct dirent *entry;
    while ((entry = readdir(folder)) &&
           !(strstr(target->name, entry->d_name) && is_shown_file(target->parent, entry->d_name)))
        continue;
    bool found = entry != NULL;
    closedir(folder);
    return found;
}

bool hidden_sibling_may_change(const struct notification *call, const struct target *target)
{
    enum operation operation = call->trap->operation;
    bool opens = operation == OP_OPEN || operation == OP_OPEN_HOW;
    return (opens || (target->exists && (operation == OP_RENAME || operation == OP_UNLINK))) &&
           is_unseen_sibling(target);
}

void hidden_sibling_reveal(const struct notification *call, struct target *target)
{
    AUTO_FD int parent = -1;
    struct stat status;
    if (target->exists || target->parent < 0 || authorize_is_direct(call, target) ||
        authorize_open_parent(call, target, CHANGE_CONTENTS, &parent) != 0 ||
        fstatat(parent, target->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    struct verdict verdict = authorize_verdict(call, target, CHANGE_ENTRY);
    if (!verdict_allows(&verdict) || !is_unseen_sibling(target))
        return;
    target->exists = true;
    target->status = status;
}

bool hidden_sibling_replaces(const struct notification *call, const struct target *from,
                             const struct target *to)
{
    size_t folder = (size_t)(path_base(from->path) - from->path);
    return !call->flags && to->exists && S_ISREG(to->status.st_mode) &&
           path_base(to->path) == to->path + folder && strncmp(from->path, to->path, folder) == 0 &&
           is_unseen_sibling(from);
}

int hidden_sibling_save(int folder, const char *sibling, const char *name)
{
    const int plain = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    struct stat status;
    off_t copied = 0;
    ssize_t count;
    AUTO_FD int from = openat(folder, sibling, O_RDONLY | plain);
    AUTO_FD int to = from < 0 ? -1 : openat(folder, name, O_WRONLY | plain);
    if (to < 0 || fstat(from, &status) != 0)
        return errno;
    while ((count = sendfile(to, from, &copied, COPY_CHUNK)) > 0 && copied < status.st_size)
        continue;
    return count >= 0 && ftruncate(to, copied) == 0 &&
                   fchmod(to, status.st_mode & ACCESSPERMS) == 0 &&
                   unlinkat(folder, sibling, 0) == 0
               ? 0
               : errno;
}
