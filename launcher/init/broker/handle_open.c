/* The open and access families of calls. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/recording.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_LINKS 40

static bool is_temporary(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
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
    const struct fs_rule *deny =
        verdict.pattern ? fs_denial(call->broker->rules, FS_READ, target.path, NULL) : NULL;
    if (!verdict_allows(&verdict) && !(deny && deny->flags & FS_REPLACED) &&
        exists_on_host(call, target.path))
        authorize_record(call, target.path, &verdict);
    return NOTIFY_CONTINUE;
}

static int open_or_wait(const struct notification *call, int folder, const char *name,
                        struct opening *opening)
{
    struct stat status;
    int fd, result = opening_try(folder, name, opening, &fd);
    if (result == 0 && opening->is_fifo)
        waiting_opens_retry(&call->broker->waiting);
    if (result == 0)
        return opening_hand_over(call, opening, fd);
    if (!opening_would_block(opening, result))
        return result;
    AUTO_FD int file =
        openat(folder, name, O_PATH | O_CLOEXEC | (opening->resolve ? O_NOFOLLOW : 0));
    if (file < 0 || fstat(file, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || result == EWOULDBLOCK))
        return result;
    return waiting_opens_add(call, fd_take(&file), opening);
}

/* No Landlock rule covers a stream that joined a named sandbox later, so nobody can open it again.
 * The caller gets a copy of its own descriptor instead, which gives it nothing new. */
static bool is_late_stream(const struct target *target, const struct opening *opening,
                           const char *name)
{
    int flags = fcntl(target->held, F_GETFL);
    if (!S_ISREG(target->status.st_mode) || (opening->flags & O_ACCMODE) != O_WRONLY || flags < 0 ||
        (flags & O_ACCMODE) == O_RDONLY)
        return false;
    AUTO_FD int probe = open(name, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return probe < 0 && errno == EACCES && access(name, W_OK) == 0;
}

/* The command's Landlock rules don't cover files that the broker opened, so it reopens them. */
static int reopen_held(const struct notification *call, const struct target *target,
                       struct opening *opening)
{
    struct descriptor_name name = own_descriptor_name(target->held);
    bool file = S_ISREG(target->status.st_mode) || S_ISFIFO(target->status.st_mode);
    if (is_late_stream(target, opening, name.text)) {
        int number = notify_install_descriptor(call, target->held, opening->flags & O_CLOEXEC);
        return number < 0 ? errno : notify_answer_value(call, number);
    }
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
    struct fs_bloom bloom = fs_bloom_of_path(path);
    FS_EACH (deny, rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->flags & FS_AGE_MATTERS && fs_bloom_holds(bloom, deny->bloom) &&
            fs_matches_exactly(deny, path))
            return true;
    return false;
}

/* Returns EEXIST if another process has made the file meanwhile. */
static int create_and_answer(const struct notification *call, const struct target *target,
                             int parent, const struct opening *opening)
{
    int fd, result = opening_create(parent, target->name, opening, &fd);
    if (result != 0)
        return result;
    /* The file must be recorded as created by the run before the caller can use it again. */
    if (age_matters(call->broker->rules, target->path))
        created_files_add(&call->broker->created, parent, target->name);
    result = opening_hand_over(call, opening, fd);
    /* Another thread took the last descriptor. */
    if (result == EMFILE)
        unlinkat(parent, target->name, 0);
    return result;
}

/* Writes to the descriptor are not seen, so the contents are saved now. A file that has no name
 * yet is recorded when it gets one. */
static int save_before_open(const struct notification *call, const struct target *target,
                            int parent, int flags)
{
    if (!target->exists)
        return recording_before(call, target, parent, RECORD_ENTRY);
    bool writes = S_ISREG(target->status.st_mode) && flags & (O_ACCMODE | O_TRUNC);
    return writes ? recording_before(call, target, parent, RECORD_CONTENTS) : 0;
}

static int open_target(const struct notification *call, const struct target *target,
                       struct opening *opening)
{
    AUTO_FD int parent = -1;
    int result = authorize(call, target, target->exists ? CHANGE_CONTENTS : CHANGE_ENTRY, &parent);
    if (result != 0)
        return result;
    if (target->exists && (S_ISCHR(target->status.st_mode) || S_ISBLK(target->status.st_mode)))
        return NOTIFY_CONTINUE;
    if (open_flags_create(opening->flags) && (result = notify_adopt_umask(call)) != 0)
        return result;
    if ((result = save_before_open(call, target, parent, opening->flags)) != 0)
        return result;
    opening->resolve = RESOLVE_NO_SYMLINKS;
    if (!target->exists && opening->flags & O_CREAT &&
        (result = create_and_answer(call, target, parent, opening)) != EEXIST)
        return result;
    return open_or_wait(call, parent, target->name, opening);
}

static int open_text(const struct notification *call, int folder, const char *text, int flags,
                     mode_t mode)
{
    TARGET(target);
    if (!may_write(flags))
        return watch_read(call, folder, text, flags);
    struct opening opening = {flags, mode};
    int result = *text ? opening_check_room(call, &opening) : ENOENT;
    if (result != 0)
        return result;
    result = target_of_text(&target, call, folder, text, follows(flags) ? TARGET_FOLLOWS : 0);
    /* With O_CREAT the kernel stops at a trailing slash, even in a symlink, and gives EISDIR. */
    if (result != 0 && result != EACCES && target.slash && flags & O_CREAT)
        return NOTIFY_CONTINUE;
    if (result != 0)
        return authorize_obstacle(call, &target, result);
    if ((result = open_precheck(&target, flags)) != 0)
        return authorize_is_direct(call, &target) ? NOTIFY_CONTINUE : result;
    if (needs_no_authorization(call, &target, flags))
        return NOTIFY_CONTINUE;
    if (target.held >= 0)
        return reopen_held(call, &target, &opening);
    return open_target(call, &target, &opening);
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
        if (how.flags & O_CREAT && text_ends(text, "/"))
            return NOTIFY_CONTINUE;
        /* A rename anywhere can fail a scoped lookup with EAGAIN, and the caller then tries again.
         * The kernel's own attempt would get past that, only to be denied the write. */
        int result = how.resolve ? apply_resolve_flags(call, &how, text) : 0;
        if (result != 0)
            return result == EAGAIN ? EAGAIN : NOTIFY_CONTINUE;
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
