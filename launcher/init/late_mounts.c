#include "launcher/init/late_mounts.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/mount_calls.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "launcher/init/stand_in.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

/* How often a mask is tried while the host keeps replacing the file. */
#define MOST_TRIES 64

struct late_mounts {
    unsigned stand_ins;
    int source;           /* where STEP_SHOW finds the host's files, or -1 */
    size_t source_length; /* of the host's path for that folder */
};

static bool mount_tmpfs(int target, unsigned long flags, const char *options)
{
    char name[32];
    text_format(name, sizeof name, "/proc/self/fd/%d", target);
    return mount("tmpfs", name, "tmpfs", flags | MS_NOSUID | MS_NODEV, options) == 0;
}

static bool mask_with_stand_in(struct late_mounts *late, int target, const struct stat *status)
{
    char path[64];
    if (!late->stand_ins && !stand_in_open_store(LOCKDOWN_RUNTIME_FOLDER))
        return false;
    text_format(path, sizeof path, LOCKDOWN_RUNTIME_FOLDER "/%u", late->stand_ins++);
    AUTO_FD int mask = stand_in_make(path, status) ? mount_clone(AT_FDCWD, path) : -1;
    return mask >= 0 && mount_attach(mask, target);
}

/* It goes by what is there now, which may not be what the host saw. The keeper follows symlinks. */
static bool hide_path(struct late_mounts *late, const char *path, bool holds_others)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct stat status;
        AUTO_FD int target = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (target < 0 || fstat(target, &status) != 0)
            return false;
        if (S_ISLNK(status.st_mode))
            return true;
        if (!S_ISDIR(status.st_mode) ? mask_with_stand_in(late, target, &status)
            : holds_others           ? mount_tmpfs(target, 0, "mode=0711")
                                     : mount_tmpfs(target, MS_RDONLY, "mode=0"))
            return true;
        if (errno != ENOENT)
            return false;
    }
    errno = EBUSY;
    return false;
}

static bool set_source(struct late_mounts *late, const char *folder, const char *host_path)
{
    fd_close(&late->source);
    late->source = open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    late->source_length = host_path[1] ? strlen(host_path) : 0;
    return late->source >= 0;
}

static bool make_mount_point(const char *path, bool folder)
{
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        text_format(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        if (access(parent, F_OK) != 0 && mkdir(parent, 0755) != 0)
            return false;
    }
    return (folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0444, 0)) == 0 || errno == EEXIST;
}

static bool bind_on(int source, const char *path, bool read_only)
{
    AUTO_FD int clone = mount_clone(source, "");
    AUTO_FD int target = clone < 0 ? -1 : open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return target >= 0 && (!read_only || mount_restrict(clone)) && mount_attach(clone, target);
}

/* A symlink that has appeared since the host looked could lead to what is denied. */
static bool show_path(const struct late_mounts *late, const char *path)
{
    struct stat status;
    if (late->source < 0)
        return true; /* the hidden folder has gone */
    AUTO_FD int source = mount_open_path(late->source, path + late->source_length + 1);
    if (source < 0 || fstat(source, &status) != 0)
        return errno == ELOOP;
    return S_ISLNK(status.st_mode) ||
           (make_mount_point(path, S_ISDIR(status.st_mode)) && bind_on(source, path, true));
}

static bool bind_on_itself(const char *path, bool read_only)
{
    AUTO_FD int source = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return source >= 0 && bind_on(source, path, read_only);
}

/* If the folder went before it was hidden and is back, it is the host's, and is hidden whole. */
static bool seal_folder(struct late_mounts *late, const char *path, bool hidden)
{
    struct statx status;
    AUTO_FD int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || statx(folder, "", AT_EMPTY_PATH, 0, &status) != 0)
        return false;
    if (!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return hide_path(late, path, false);
    return (!hidden || chmod(path, 0111) == 0) && mount_set_read_only(folder, true);
}

static bool take_step(struct late_mounts *late, enum lockdown_step step, const char *path)
{
    switch (step) {
    case STEP_HIDE:
    case STEP_HIDE_AROUND:
        return hide_path(late, path, step == STEP_HIDE_AROUND);
    case STEP_SOURCE:
        return set_source(late, path, path);
    case STEP_SOURCE_ROOT:
        return set_source(late, path, "/");
    case STEP_SHOW:
        return show_path(late, path);
    case STEP_SEAL:
    case STEP_SEAL_HIDDEN:
        return seal_folder(late, path, step == STEP_SEAL_HIDDEN);
    case STEP_SHARE:
        return mount(NULL, path, NULL, MS_REC | MS_SHARED, NULL) == 0;
    default:
        return bind_on_itself(path, step == STEP_READ_ONLY);
    }
}

static bool take_steps(struct late_mounts *late, struct cursor steps, struct error *error)
{
    for (enum lockdown_step step; (step = cursor_u8(&steps)) != STEP_END;) {
        const char *path = cursor_string(&steps);
        if (path && step <= STEP_LAST_MOUNT && !take_step(late, step, path) && errno != ENOENT &&
            errno != ENOTDIR)
            return fail_errno(error, "can't protect %s with a mount", path);
    }
    return !late->stand_ins || stand_in_close_store(LOCKDOWN_RUNTIME_FOLDER) ||
           fail_errno(error, "can't make the masks read-only");
}

static bool has_mounts(struct cursor steps)
{
    for (enum lockdown_step step; (step = cursor_u8(&steps)) != STEP_END;)
        if (cursor_string(&steps) && step <= STEP_LAST_MOUNT)
            return true;
    return false;
}

bool late_mounts_make(struct cursor steps, struct error *error)
{
    struct late_mounts late = {.source = -1};
    char folder[PATH_MAX];
    if (!has_mounts(steps))
        return true;
    /* bubblewrap's mount namespace may belong to a user namespace above ours. */
    if (unshare(CLONE_NEWNS) != 0)
        return fail_errno(error, "can't make a mount namespace for the denied paths");
    mode_t users_umask = umask(0);
    bool ok = take_steps(&late, steps, error);
    umask(users_umask);
    fd_close(&late.source);
    /* A new mount may cover the working directory, which would still lead to what lies beneath. */
    return ok && ((getcwd(folder, sizeof folder) && chdir(folder) == 0) ||
                  fail_errno(error, "can't enter the working directory"));
}
