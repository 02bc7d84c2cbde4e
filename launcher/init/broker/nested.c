#include "launcher/init/broker/nested.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/target.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GET_PID_FROM_NAMESPACE _IOR(0xb7, 6, int) /* NS_GET_PID_FROM_PIDNS */
#define PROC_PATH_SIZE 64
/* openat2 gives up on `..` whenever anything is renamed meanwhile. */
#define MOST_TRIES 64

static bool same_place(int one, const char *one_path, int other, const char *other_path)
{
    struct statx a, b;
    return statx(one, one_path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &a) == 0 &&
           statx(other, other_path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &b) == 0 &&
           a.stx_ino == b.stx_ino && a.stx_mnt_id == b.stx_mnt_id;
}

/* Whether a link in the thread's /proc folder leads where the init's does. False if in doubt. */
static bool shares_with_init(pid_t thread, const char *link)
{
    char theirs[PROC_PATH_SIZE], ours[PROC_PATH_SIZE];
    text_format(theirs, sizeof theirs, "/proc/%d/%s", thread, link);
    text_format(ours, sizeof ours, "/proc/self/%s", link);
    return same_place(AT_FDCWD, theirs, AT_FDCWD, ours);
}

/* A magic link could lead to one of the init's own descriptors. */
static int open_confined(int folder, const char *path, uint64_t resolve)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = resolve | RESOLVE_NO_MAGICLINKS};
    int fd, tries = 0;
    do
        fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN && ++tries < MOST_TRIES);
    return fd;
}

/* For a relative path that leaves its folder, by `..` or by an absolute symlink. */
static int open_from_root(int root, int start, const char *path)
{
    char top[PATH_MAX], folder[PATH_MAX], whole[PATH_MAX];
    if ((errno = own_descriptor_path(root, top)) || (errno = own_descriptor_path(start, folder)))
        return -1;
    const char *inside = top[1] && path_within(folder, top) ? folder + strlen(top) : folder;
    AUTO_FD int found = open_confined(root, *inside ? inside : "/", RESOLVE_IN_ROOT);
    if (found < 0 || !same_place(found, "", start, "")) {
        errno = EACCES;
        return -1;
    }
    if (!text_format(whole, sizeof whole, "%s/%s", inside, path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open_confined(root, whole, RESOLVE_IN_ROOT);
}

/* Turns /proc/self/fd/N/rest into the descriptor N and the relative path. */
static const char *skip_descriptor(const char *path, int *folder)
{
    static const char *const prefixes[] = {"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!text_starts(path, prefixes[i]))
            continue;
        const char *number = path + strlen(prefixes[i]), *end = number + strcspn(number, "/");
        uint64_t fd;
        if (!text_number(number, (size_t)(end - number), INT_MAX, &fd))
            break;
        *folder = (int)fd;
        return end + strspn(end, "/");
    }
    return path;
}

int nested_open(pid_t thread, int folder, const char *path)
{
    char link[PROC_PATH_SIZE];
    path = skip_descriptor(path, &folder);
    text_format(link, sizeof link, "/proc/%d/root", thread);
    AUTO_FD int root = open(link, O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    if (path[0] == '/')
        return open_confined(root, path, RESOLVE_IN_ROOT);
    if (folder == AT_FDCWD)
        text_format(link, sizeof link, "/proc/%d/cwd", thread);
    else
        text_format(link, sizeof link, "/proc/%d/fd/%d", thread, folder);
    AUTO_FD int start = open(link, O_PATH | O_CLOEXEC);
    if (start < 0 && errno == ENOENT)
        errno = EBADF;
    if (start < 0 || !*path)
        return fd_take(&start);
    int fd = open_confined(start, path, RESOLVE_BENEATH);
    return fd >= 0 || errno != EXDEV ? fd : open_from_root(root, start, path);
}

/* Opens the folder of the call's first or second path. `name` gets the last component, with any
 * trailing slashes. Returns 0 or an errno. */
static int open_parent(const struct notification *call, int which, int *parent, char name[PATH_MAX])
{
    char path[PATH_MAX], folder[PATH_MAX];
    struct statx status;
    int result = notify_read_text(call, call->names[which].address, path, sizeof path);
    if (result != 0)
        return result;
    size_t start = strlen(path);
    while (start && path[start - 1] == '/')
        start--;
    if (!start)
        return *path ? EBUSY : ENOENT;
    while (start && path[start - 1] != '/')
        start--;
    text_copy(name, PATH_MAX, path + start);
    text_format(folder, sizeof folder, "%.*s.", (int)start, path);
    *parent = nested_open(call->thread, call->names[which].folder, folder);
    if (*parent < 0)
        return errno;
    /* The kernel would not refuse the broker a mount point of the nested namespace. */
    bool mounted_on = statx(*parent, name, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
                      status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    return mounted_on ? EBUSY : 0;
}

static int remove_or_rename(const struct notification *call)
{
    char name[PATH_MAX], new_name[PATH_MAX];
    AUTO_FD int parent = -1;
    AUTO_FD int new_parent = -1;
    bool renames = call->trap->operation == OP_RENAME;
    int result = open_parent(call, 0, &parent, name);
    if (result == 0 && renames)
        result = open_parent(call, 1, &new_parent, new_name);
    if (result != 0)
        return result;
    /* If the caller has died and its PID been reused, what we read may be another process's. */
    if (!notify_is_waiting(call))
        return ESRCH;
    result = renames ? renameat2(parent, name, new_parent, new_name, (unsigned)call->flags)
                     : unlinkat(parent, name, call->flags);
    return result == 0 ? 0 : errno;
}

bool nested_has_our_mounts(const struct notification *call)
{
    return !(call->broker->flags & LOCKDOWN_NESTS) || shares_with_init(call->thread, "ns/mnt");
}

bool nested_handle(struct notification *call, int *result)
{
    enum operation operation = call->trap->operation;
    unsigned flags = call->broker->flags;
    if (!(flags & LOCKDOWN_NESTS) || operation == OP_EXEC || operation == OP_SIGACTION ||
        operation == OP_PTRACE || operation == OP_LISTEN)
        return false;
    /* The broker's removals would bypass a program's own Landlock rules. */
    if (operation == OP_LANDLOCK) {
        *result = EOPNOTSUPP;
        return true;
    }
    /* Only a thread itself can change its namespace, and this one is waiting. */
    bool our_mounts = nested_has_our_mounts(call);
    if (!our_mounts && (operation == OP_UNLINK || operation == OP_RENAME)) {
        *result = remove_or_rename(call);
        return true;
    }
    /* Under another root, the rules' paths mean nothing. */
    *result = NOTIFY_CONTINUE;
    return flags & LOCKDOWN_NATIVE_WRITES || !our_mounts || !shares_with_init(call->thread, "root");
}

pid_t nested_pid(const struct notification *call, pid_t pid)
{
    char link[PROC_PATH_SIZE];
    if (!(call->broker->flags & LOCKDOWN_NESTS) || shares_with_init(call->thread, "ns/pid"))
        return pid;
    text_format(link, sizeof link, "/proc/%d/ns/pid", call->thread);
    AUTO_FD int namespace = open(link, O_RDONLY | O_CLOEXEC);
    return namespace < 0 ? -1 : ioctl(namespace, GET_PID_FROM_NAMESPACE, (unsigned long)pid);
}
