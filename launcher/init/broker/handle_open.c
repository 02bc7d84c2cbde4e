/* The open and access families of calls. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_PAUSE_MS 20
#define MOST_LINKS 40
/* open ignores any other flag, but openat2 would refuse it. */
#define KNOWN_FLAGS                                                                                \
    (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_SYNC | O_DIRECT | O_NOFOLLOW |          \
     O_NOATIME | O_TMPFILE)

struct opening {
    int flags;
    mode_t mode;
    uint64_t resolve;
    int file; /* an O_PATH descriptor, for an open that has to wait */
};

static bool is_temporary(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool creates(int flags)
{
    return flags & O_CREAT || is_temporary(flags);
}

static bool follows(int flags)
{
    return !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
}

static bool may_write(int flags)
{
    return !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC);
}

static bool exists_on_host(const struct notification *call, const char *path)
{
    struct stat status;
    return fstatat(call->broker->host_root, path + 1, &status, AT_EMPTY_PATH) == 0;
}

/* Only records a denied read; the mounts enforce it. A file that the host lacks is not reported. */
static int watch_read(const struct notification *call, int folder, const char *text, int flags)
{
    TARGET(target);
    if (!(call->broker->flags & LOCKDOWN_TRAPS_READS) || flags & O_PATH)
        return NOTIFY_CONTINUE;
    unsigned options = TARGET_READS | (flags & O_NOFOLLOW ? 0 : TARGET_FOLLOWS);
    int result = target_of_text(&target, call, folder, text, options);
    if (target.path[0] != '/' || target.held >= 0)
        return NOTIFY_CONTINUE;
    enum fs_access access =
        result == 0 && target.exists && S_ISDIR(target.status.st_mode) ? FS_LIST : FS_READ;
    struct verdict verdict = target.denial
                                 ? fs_verdict_of(target.denial, access)
                                 : fs_judge(call->broker->rules, access, target.path, NULL);
    if (!verdict_allows(&verdict) && exists_on_host(call, target.path))
        authorize_record(call, target.path, &verdict);
    return NOTIFY_CONTINUE;
}

static int open_with(int folder, const char *name, const struct opening *opening, int more)
{
    int flags = (opening->flags & KNOWN_FLAGS) | more | O_LARGEFILE | O_NOCTTY | O_CLOEXEC;
    struct open_how how = {.flags = (unsigned)flags,
                           .mode = creates(flags) ? opening->mode & ALLPERMS : 0,
                           .resolve = opening->resolve};
    return (int)syscall(SYS_openat2, folder, name, &how, sizeof how);
}

/* O_EXCL always opens a new regular file, so the checks in open_and_answer aren't needed. */
static int create_and_answer(const struct notification *call, int folder, const char *name,
                             const struct opening *opening)
{
    int fd = open_with(folder, name, opening, O_EXCL | (opening->flags & O_NONBLOCK));
    return fd < 0 ? errno : notify_answer_with(call, fd, opening->flags & O_CLOEXEC);
}

/* The open never blocks. The caller is never given a folder or a device, because the descriptor
 * belongs to the host's mounts, which are writable. */
static int open_and_answer(const struct notification *call, int folder, const char *name,
                           const struct opening *opening)
{
    struct stat status;
    int flags = opening->flags;
    AUTO_FD int fd = open_with(folder, name, opening, O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        return EACCES;
    if (!(flags & O_NONBLOCK) && fcntl(fd, F_SETFL, flags & KNOWN_FLAGS) != 0)
        return errno;
    return notify_answer_with(call, fd_take(&fd), flags & O_CLOEXEC);
}

static bool would_block(int result, int flags)
{
    return (result == ENXIO || result == EWOULDBLOCK) && !(flags & O_NONBLOCK);
}

/* A signal for the whole process may go to another thread, and then must not restart this one. */
static bool signal_is_due(const struct notification *call)
{
    uint64_t own, shared, blocked, threads;
    return notify_status(call, "\nSigPnd:", 16, &own) == 0 &&
           notify_status(call, "\nShdPnd:", 16, &shared) == 0 &&
           notify_status(call, "\nSigBlk:", 16, &blocked) == 0 &&
           notify_status(call, "\nThreads:", 10, &threads) == 0 &&
           ((own | (threads == 1 ? shared : 0)) & ~blocked) != 0;
}

/* Opening a FIFO waits for its reader, and a leased file for the lease's holder. This polls,
 * because a blocking open would outlive a killed caller, and would delay a live caller's
 * signals. */
static int retry_blocking_open(struct notification *call, void *argument)
{
    AUTO_FREE struct opening *opening = argument;
    AUTO_FD int file = opening->file;
    struct descriptor_name name = own_descriptor_name(file);
    for (int pause = 1; notify_is_waiting(call); pause += pause < LONGEST_PAUSE_MS) {
        int result = open_and_answer(call, AT_FDCWD, name.text, opening);
        if (!would_block(result, opening->flags))
            return result;
        if (signal_is_due(call))
            return NOTIFY_RESTART;
        poll(NULL, 0, pause);
    }
    return NOTIFY_ANSWERED;
}

static int open_or_wait(const struct notification *call, int folder, const char *name,
                        const struct opening *opening)
{
    struct stat status;
    int result = open_and_answer(call, folder, name, opening);
    if (!would_block(result, opening->flags))
        return result;
    AUTO_FD int file =
        openat(folder, name, O_PATH | O_CLOEXEC | (opening->resolve ? O_NOFOLLOW : 0));
    if (file < 0 || fstat(file, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || result == EWOULDBLOCK))
        return result;
    struct opening *later = malloc(sizeof *later);
    if (!later)
        return ENOMEM;
    *later = (struct opening){opening->flags & ~(O_NOFOLLOW | O_CREAT), .file = file};
    result = notify_defer(call, retry_blocking_open, later);
    if (result == NOTIFY_ANSWERED)
        fd_take(&file);
    else
        free(later);
    return result;
}

/* The command's Landlock rules don't cover files that the broker opened, so it reopens them. */
static int reopen_held(const struct notification *call, const struct target *target,
                       const struct opening *opening)
{
    struct descriptor_name name = own_descriptor_name(target->held);
    bool file = S_ISREG(target->status.st_mode) || S_ISFIFO(target->status.st_mode);
    if (!file || !(call->broker->flags & LOCKDOWN_BROKERS))
        return NOTIFY_CONTINUE;
    return open_or_wait(call, AT_FDCWD, name.text, opening);
}

static bool is_granted(const struct notification *call, const struct target *target)
{
    struct verdict verdict = authorize_verdict(call, target, CHANGE_CONTENTS);
    return verdict_allows(&verdict);
}

/* Returns ENOENT or EEXIST if the open must fail so, and otherwise 0. Lock files come and go: if
 * the kernel made the call, it might find the file changed meanwhile, and return EROFS. */
static int open_precheck(const struct target *target, int flags)
{
    if (target->slash || target->dots || flags & O_DIRECTORY)
        return 0;
    if (!target->exists)
        return flags & O_CREAT ? 0 : ENOENT;
    return flags & O_CREAT && flags & O_EXCL ? EEXIST : 0;
}

/* Whether the kernel would refuse or allow the open without needing write access. */
static bool needs_no_authorization(const struct notification *call, const struct target *target,
                                   int flags)
{
    mode_t mode = target->status.st_mode;
    if (is_temporary(flags))
        return !target->exists || !S_ISDIR(mode);
    if (target->slash || target->dots || flags & O_DIRECTORY)
        return true;
    if (!target->exists)
        return false;
    /* flock(1) opens read-only with O_CREAT, and so creates the file if it has gone meanwhile. */
    if (!(flags & (O_ACCMODE | O_TRUNC)))
        return !S_ISREG(mode) || target->held >= 0 || !is_granted(call, target);
    return S_ISDIR(mode) || S_ISLNK(mode);
}

/* Whether a rule would deny this file if it predated the run. */
static bool age_matters(const struct fs_rules *rules, const char *path)
{
    FS_EACH (deny, rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->flags & FS_AGE_MATTERS && fs_matches_exactly(deny, path))
            return true;
    return false;
}

static int open_target(const struct notification *call, const struct target *target, int flags,
                       mode_t mode)
{
    AUTO_FD int parent = -1;
    int result = authorize(call, target, target->exists ? CHANGE_CONTENTS : CHANGE_ENTRY, &parent);
    if (result != 0)
        return result;
    if (target->exists && (S_ISCHR(target->status.st_mode) || S_ISBLK(target->status.st_mode)))
        return NOTIFY_CONTINUE;
    if (creates(flags) && (result = notify_adopt_umask(call)) != 0)
        return result;
    bool recorded =
        !target->exists && flags & O_CREAT && age_matters(call->broker->rules, target->path);
    /* The file must be recorded as created by the run before the caller can use it again. */
    if (recorded && mknodat(parent, target->name, S_IFREG | (mode & ALLPERMS), 0) == 0) {
        created_files_add(&call->broker->created, parent, target->name);
        flags &= ~O_EXCL;
    }
    struct opening opening = {flags, mode, RESOLVE_NO_SYMLINKS};
    if (!target->exists && flags & O_CREAT &&
        (result = create_and_answer(call, parent, target->name, &opening)) != EEXIST)
        return result;
    return open_or_wait(call, parent, target->name, &opening);
}

static int open_text(const struct notification *call, int folder, const char *text, int flags,
                     mode_t mode)
{
    TARGET(target);
    if (!may_write(flags))
        return watch_read(call, folder, text, flags);
    int result = target_of_text(&target, call, folder, text, follows(flags) ? TARGET_FOLLOWS : 0);
    if (result != 0)
        return authorize_obstacle(call, &target, result);
    if ((result = open_precheck(&target, flags)) != 0)
        return authorize_is_direct(call, &target) ? NOTIFY_CONTINUE : result;
    if (needs_no_authorization(call, &target, flags))
        return NOTIFY_CONTINUE;
    if (target.held >= 0)
        return reopen_held(call, &target, &(struct opening){flags, mode});
    return open_target(call, &target, flags, mode);
}

int handle_open(struct notification *call)
{
    char text[PATH_MAX];
    if (notify_read_text(call, call->names[0].address, text, sizeof text) != 0)
        return NOTIFY_CONTINUE;
    return open_text(call, call->names[0].folder, text, call->flags, (mode_t)call->values[0]);
}

static int find_as_asked(int folder, const char *text, const struct open_how *asked, uint64_t flags,
                         char out[PATH_MAX])
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags, .resolve = asked->resolve};
    AUTO_FD int fd = (int)syscall(SYS_openat2, folder, text, &how, sizeof how);
    return fd < 0 ? errno : own_descriptor_path(fd, out);
}

/* Finds the absolute path of a name that is missing, or is a dangling symlink. */
static int find_missing(int folder, const char *text, const struct open_how *how,
                        char out[PATH_MAX])
{
    char parent[PATH_MAX];
    const char *name = path_base(text);
    text_format(parent, sizeof parent, "%.*s.", (int)(name - text), text);
    int result = *name ? find_as_asked(folder, parent, how, O_DIRECTORY, out) : ENOENT;
    return result != 0 || path_join(out, out, name) ? result : ENAMETOOLONG;
}

/* Replaces `text` with the path that the kernel finds under the caller's RESOLVE_ flags. */
static int apply_resolve_flags(const struct notification *call, const struct open_how *how,
                               char text[PATH_MAX])
{
    char found[PATH_MAX], link[PATH_MAX];
    AUTO_FD int folder = notify_descriptor(call, call->names[0].folder);
    uint64_t stays = follows((int)how->flags) ? 0 : O_NOFOLLOW;
    int result = find_as_asked(folder, text, how, stays, found);
    for (unsigned links = 0; result == ENOENT; links++) {
        result = links < MOST_LINKS ? find_missing(folder, text, how, found) : ELOOP;
        ssize_t length = result == 0 ? readlink(found, link, sizeof link - 1) : -1;
        if (length < 0)
            break;
        link[length] = '\0';
        text[path_base(text) - text] = '\0';
        result = path_join(text, text, link) ? ENOENT : ENAMETOOLONG;
    }
    if (result == 0)
        text_copy(text, PATH_MAX, found);
    return result;
}

int handle_open_how(struct notification *call)
{
    char text[PATH_MAX];
    struct open_how how;
    if (call->values[1] < sizeof how || notify_read(call, call->values[0], &how, sizeof how) != 0 ||
        notify_read_text(call, call->names[0].address, text, sizeof text) != 0)
        return NOTIFY_CONTINUE;
    if (may_write((int)how.flags)) {
        /* The kernel checks the flags before it sees that the path is empty. */
        if (syscall(SYS_openat2, -1, "", &how, sizeof how) < 0 && errno != ENOENT)
            return errno;
        if (how.resolve && apply_resolve_flags(call, &how, text) != 0)
            return NOTIFY_CONTINUE;
    }
    return open_text(call, call->names[0].folder, text, (int)how.flags, (mode_t)how.mode);
}

/* On a read-only mount access(W_OK) fails for every file, and programs would believe it. */
int handle_access(struct notification *call)
{
    TARGET(target);
    AUTO_FD int parent = -1;
    if (!(call->broker->flags & LOCKDOWN_BROKERS) ||
        target_of_file(&target, call, !(call->flags & AT_SYMLINK_NOFOLLOW)) != 0 ||
        target.held >= 0 || authorize_is_direct(call, &target))
        return NOTIFY_CONTINUE;
    if (!is_granted(call, &target) ||
        authorize_open_parent(call, &target, CHANGE_CONTENTS, &parent))
        return NOTIFY_CONTINUE;
    return faccessat(parent, target.name, (int)call->values[0], call->flags & ~AT_EMPTY_PATH) == 0
               ? 0
               : errno;
}
