#include "launcher/init/broker/target.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/hidden_sibling.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct path_search {
    struct target *target;
    const struct notification *call;
    unsigned options;
    int descriptor; /* the caller's, if the path ends at one */
};

void target_close(struct target *target)
{
    fd_close(&target->parent);
    fd_close(&target->held);
}

int own_descriptor_path(int fd, char out[PATH_MAX])
{
    struct descriptor_name name = own_descriptor_name(fd);
    ssize_t length = readlink(name.text, out, PATH_MAX - 1);
    out[length < 0 ? 0 : length] = '\0';
    return length < 0 ? errno : length == PATH_MAX - 1 ? ENAMETOOLONG : 0;
}

/* Returns ELOOP if a parent folder is a symlink. */
static int look_up(struct target *target)
{
    const char *base = path_base(target->path);
    target->name = *base ? base : ".";
    target->exists = false;
    fd_close(&target->parent);
    target->parent = open_without_links(AT_FDCWD, target->path, (size_t)(base - target->path));
    if (target->parent < 0)
        return errno;
    target->exists =
        fstatat(target->parent, target->name, &target->status, AT_SYMLINK_NOFOLLOW) == 0;
    return target->exists || errno == ENOENT ? 0 : errno;
}

static bool names_descriptor(struct path_search *search, const struct path_link *link)
{
    char prefix[64];
    uint64_t fd;
    text_format(prefix, sizeof prefix, "/proc/%d/fd/", search->call->thread);
    size_t length = strlen(prefix);
    if (!link->last || !text_starts(link->spelling, prefix) ||
        !text_number(link->spelling + length, link->length - length, INT_MAX, &fd))
        return false;
    search->descriptor = (int)fd;
    return true;
}

static void note_ending(struct target *target, const char *text)
{
    size_t end = strlen(text), start;
    target->slash |= end && text[end - 1] == '/';
    while (end && text[end - 1] == '/')
        end--;
    for (start = end; start && text[start - 1] != '/';)
        start--;
    target->dots |= end - start <= 2 && strncmp(text + start, "..", end - start) == 0;
}

static bool link_is(const struct path_link *link, const char *path)
{
    return link->length == strlen(path) && text_starts(link->spelling, path);
}

/* This happens when a process opens another's memfd. Only the kernel can follow such a symlink. */
static bool names_deleted_file(const struct path_link *link)
{
    return link->last && text_starts(link->spelling, "/proc/") &&
           text_ends(link->target, " (deleted)");
}

static bool visit_link(void *context, const struct path_link *link)
{
    struct path_search *search = context;
    const struct broker *broker = search->call->broker;
    if (link_is(link, "/proc/self") || link_is(link, "/proc/thread-self"))
        text_format(link->target, PATH_MAX, "%d", search->call->thread);
    else if (!search->target->denial)
        search->target->denial =
            fs_link_denial(broker->rules, search->options & TARGET_READS ? FS_READ : FS_WRITE, link,
                           &broker->created.view);
    if (link->last)
        note_ending(search->target, link->target);
    return !names_descriptor(search, link) && !names_deleted_file(link);
}

static int resolve_links(struct path_search *search, const char *whole)
{
    struct path_resolver resolver = {!(search->options & TARGET_FOLLOWS), visit_link, search};
    int obstacle = path_resolve(whole, &resolver, search->target->path);
    if (obstacle != 0)
        return obstacle;
    if (search->descriptor >= 0)
        return target_of_descriptor(search->target, search->call, search->descriptor);
    return look_up(search->target);
}

static void target_reset(struct target *target)
{
    target_close(target);
    target->path[0] = '\0';
    target->name = target->path;
    target->exists = target->slash = target->dots = false;
    target->denial = NULL;
}

/* For a relative path whose absolute form is too long for path_resolve. The kernel finds its
 * folder. No symlink is followed, since the rules on symlinks' names would go unchecked. */
static int resolve_long_path(struct target *target, const struct notification *call, int folder,
                             const char *text, unsigned options)
{
    char way[PATH_MAX];
    size_t end = strlen(text);
    while (text[end - 1] == '/')
        end--;
    size_t start = end;
    while (!target->dots && start && text[start - 1] != '/')
        start--;
    text_format(way, sizeof way, "%.*s", (int)start, text);
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    AUTO_FD int from = notify_descriptor(call, folder);
    AUTO_FD int parent = (int)syscall(SYS_openat2, from, start ? way : ".", &how, sizeof how);
    int result = parent < 0 ? errno : long_path_of_folder(parent, target->path);
    size_t length = result == 0 ? strlen(target->path) : 0;
    if (result != 0 || !notify_is_waiting(call) ||
        !text_format(target->path + length, sizeof target->path - length, "/%.*s",
                     (int)(end - start), text + start)) {
        target->path[0] = '\0';
        return result && result != ELOOP ? result : ENAMETOOLONG;
    }
    path_clean(target->path);
    result = look_up(target);
    bool at_link = target->exists && S_ISLNK(target->status.st_mode);
    return at_link && options & TARGET_FOLLOWS ? ENAMETOOLONG : result;
}

int target_of_text(struct target *target, const struct notification *call, int folder,
                   const char *text, unsigned options)
{
    char whole[PATH_MAX] = "/";
    target_reset(target);
    note_ending(target, text);
    int result = !*text ? ENOENT : *text == '/' ? 0 : notify_descriptor_path(call, folder, whole);
    if (result == 0 && whole[0] != '/')
        return ENOTDIR;
    if (result == ENAMETOOLONG || (result == 0 && !path_join(whole, whole, text)))
        return resolve_long_path(target, call, folder, text, options);
    if (result != 0)
        return result;
    /* If the caller has died and its PID been reused, what we read may be another process's. */
    if (!notify_is_waiting(call))
        return ESRCH;
    /* Most paths contain no symlink, which one openat2 call can confirm. */
    if (!strstr(whole, "/..") && !target->dots) {
        text_copy(target->path, PATH_MAX, whole);
        path_clean(target->path);
        result = look_up(target);
        bool at_link = target->exists && S_ISLNK(target->status.st_mode);
        if (result != ELOOP && !(at_link && options & TARGET_FOLLOWS))
            return result;
    }
    return resolve_links(&(struct path_search){target, call, options, -1}, whole);
}

int target_of_argument(struct target *target, const struct notification *call, int which,
                       unsigned options)
{
    char text[PATH_MAX];
    target_reset(target);
    int result = notify_read_text(call, call->names[which].address, text, sizeof text);
    if (result != 0)
        return result;
    bool takes_empty = call->trap->operation > OP_OPEN_HOW && call->flags & AT_EMPTY_PATH;
    if (!*text && takes_empty && which == 0)
        return target_of_descriptor(target, call, call->names[0].folder);
    return target_of_text(target, call, call->names[which].folder, text, options);
}

/* A trailing slash requires a folder, and follows a symlink to one. */
int target_of_file(struct target *target, const struct notification *call, bool follows)
{
    int result = target_of_argument(target, call, 0, follows ? TARGET_FOLLOWS : 0);
    if (result == 0 && !follows && target->slash)
        result = target_of_argument(target, call, 0, TARGET_FOLLOWS);
    if (result == 0)
        hidden_sibling_reveal(call, target);
    if (result != 0 || !target->exists)
        return result ? result : ENOENT;
    return (target->slash || target->dots) && !S_ISDIR(target->status.st_mode) ? ENOTDIR : 0;
}

/* A read-only descriptor grants nothing by itself, so the file is checked by its path. */
int target_of_descriptor(struct target *target, const struct notification *call, int fd)
{
    struct stat status;
    target_reset(target);
    AUTO_FD int copy = notify_descriptor(call, fd);
    int flags = copy < 0 ? -1 : fcntl(copy, F_GETFL);
    if (flags < 0 || fstat(copy, &status) != 0)
        return errno;
    bool writes = (flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR;
    int result = writes ? 0 : own_descriptor_path(copy, target->path);
    if (result == ENAMETOOLONG && S_ISDIR(status.st_mode))
        result = long_path_of_folder(copy, target->path);
    if (result != 0) {
        target->path[0] = '\0';
        return result;
    }
    if (writes || target->path[0] != '/' || status.st_nlink == 0) {
        target->held = fd_take(&copy);
        target->exists = true;
        target->status = status;
        return 0;
    }
    result = look_up(target);
    return result == 0 && target->exists && same_file(&status, &target->status) ? 0 : EROFS;
}
