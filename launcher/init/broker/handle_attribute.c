/* Changes to a file's mode, owner, times, length and extended attributes. Landlock doesn't cover
 * most of them, so none is passed back to the kernel: the caller could meanwhile swap in a
 * descriptor that the user passed in, which is on a writable mount of the host's. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/recording.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MICROSECONDS 1000000
#define OWNER_SEARCHES (S_IRUSR | S_IXUSR)
/* An ACL has a version of 4 bytes, then the owner's entry: a tag of 2 bytes, and the rights. */
#define ACL_OWNER_RIGHTS 6

static int errno_of(int returned)
{
    return returned == 0 ? 0 : errno;
}

static int find_attribute_target(struct target *target, const struct notification *call)
{
    bool by_descriptor = !strchr(call->trap->layout, 'p') ||
                         (call->trap->operation == OP_TIMES && !call->names[0].address &&
                          call->names[0].folder != AT_FDCWD);
    if (call->flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return EINVAL;
    if (by_descriptor)
        return call->names[0].folder < 0
                   ? EBADF
                   : target_of_descriptor(target, call, call->names[0].folder);
    return target_of_file(target, call, !(call->flags & AT_SYMLINK_NOFOLLOW));
}

/* Root owns the host's /dev/null and the files in /proc, and needs no capability to alter them. */
static int protect_kernel_files(const struct notification *call, int file,
                                const struct stat *status)
{
    struct statfs system;
    bool device = S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);
    bool on_disk = major(status->st_dev) != 0;
    if (call->trap->operation == OP_TIMES || (on_disk && !device))
        return 0;
    if (fstatfs(file, &system) != 0)
        return errno;
    return (device ? system.f_type != DEVPTS_SUPER_MAGIC : system.f_type == PROC_SUPER_MAGIC)
               ? EPERM
               : 0;
}

/* The next run couldn't scan an unsearchable folder, and would miss the targets of its symlinks. */
static int keep_searchable(const struct notification *call, const struct target *target)
{
    FS_EACH (deny, call->broker->rules, FS_DENY_READ, FS_DENY_WRITE) {
        if (!fs_leads_through(call->broker->rules, deny, target->path))
            continue;
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_WRITE, deny->field, &deny->source, GRANT_NONE);
        verdict.reason = "a parent directory of a denied path must stay readable by its owner";
        verdict.advice = "change its mode from outside the sandbox";
        return authorize_record(call, target->path, &verdict);
    }
    return 0;
}

/* The file's type is read on the host, because under /tmp the command can fake its own view. */
static int open_by_name(const struct notification *call, const struct target *target,
                        bool locks_out, int *file, struct stat *status)
{
    AUTO_FD int parent = -1;
    int result = authorize(call, target, CHANGE_CONTENTS, &parent);
    if (result == 0)
        result = recording_before(call, target, parent,
                                  call->trap->operation == OP_TRUNCATE ? RECORD_CONTENTS
                                                                       : RECORD_ATTRIBUTES);
    if (result != 0 && result != NOTIFY_CONTINUE)
        return result;
    *file = openat(result == 0 ? parent : target->parent, target->name,
                   O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*file < 0 || fstat(*file, status) != 0)
        return errno;
    bool locks_folder = locks_out && S_ISDIR(status->st_mode) &&
                        !fs_is_sandbox_private(call->broker->rules, target->path);
    return locks_folder ? keep_searchable(call, target) : 0;
}

/* The caller closes *file, whatever the result. `locks_out` is for a change that would keep the
 * owner out of a folder. */
static int open_file(const struct notification *call, bool locks_out, int *file,
                     struct stat *status)
{
    TARGET(target);
    target.path[0] = '\0';
    int result = find_attribute_target(&target, call);
    if (result != 0) {
        int answer = authorize_obstacle(call, &target, result);
        return answer == NOTIFY_CONTINUE ? result : answer;
    }
    *status = target.status;
    *file = fd_take(&target.held);
    if (*file < 0 && (result = open_by_name(call, &target, locks_out, file, status)) != 0)
        return result;
    return protect_kernel_files(call, *file, status);
}

/* A removed file that is open only for reading can be reached through no writable mount. Nobody
 * else can find it either, so the change is reported as made. */
static int excuse_removed_file(int result, const struct stat *status)
{
    if (result != EROFS || status->st_nlink != 0)
        return result;
    return status->st_uid == geteuid() ? 0 : EPERM;
}

int handle_chmod(struct notification *call)
{
    AUTO_FD int file = -1;
    struct stat status = {0};
    mode_t mode = (mode_t)call->values[0];
    int result = open_file(call, (mode & OWNER_SEARCHES) != OWNER_SEARCHES, &file, &status);
    if (result != 0 || S_ISLNK(status.st_mode))
        return result ? result : EOPNOTSUPP;
    /* fchmod takes no O_PATH descriptor, and fchmodat2 needs Linux 6.6. */
    if (strchr(call->trap->layout, 'p') ? syscall(FCHMODAT2, file, "", mode, AT_EMPTY_PATH) == 0
                                        : fchmod(file, mode) == 0)
        return 0;
    struct descriptor_name name = own_descriptor_name(file);
    return excuse_removed_file(errno_of(chmod(name.text, mode)), &status);
}

/* The oldest calls of 32-bit machines take ids of 16 bits. */
static uint32_t id_argument(const struct notification *call, size_t index)
{
    return call->narrow && call->values[index] == UINT16_MAX ? UINT32_MAX
                                                             : (uint32_t)call->values[index];
}

/* The user namespace maps only the user's own IDs, and the kernel calls any other invalid. Outside
 * it would be EPERM, which programs such as fakeroot, cp and tar know to ignore. */
int handle_chown(struct notification *call)
{
    AUTO_FD int file = -1;
    struct stat status = {0};
    uid_t user = id_argument(call, 0);
    gid_t group = id_argument(call, 1);
    int result = open_file(call, false, &file, &status);
    if (result != 0)
        return result;
    result = errno_of(fchownat(file, "", user, group, AT_EMPTY_PATH));
    if (result == EROFS && (user == (uid_t)-1 || user == geteuid()) &&
        (group == (gid_t)-1 || group == getegid()))
        return excuse_removed_file(result, &status);
    return result == EINVAL || result == EROFS ? EPERM : result;
}

/* truncate64 takes the length in two halves, which on ARM start at an even register. */
static int64_t length_argument(const struct notification *call)
{
    const uint64_t *halves = call->values + (call->architecture == AUDIT_ARCH_ARM);
    if (strlen(call->trap->layout) > strlen("pv"))
        return (int64_t)(halves[0] | halves[1] << 32);
    return call->narrow ? (int32_t)call->values[0] : (int64_t)call->values[0];
}

int handle_truncate(struct notification *call)
{
    AUTO_FD int file = -1;
    struct stat status = {0};
    struct rlimit limit;
    int64_t length = length_argument(call);
    int result = length < 0 ? EINVAL : open_file(call, false, &file, &status);
    if (result != 0)
        return result;
    if (prlimit(call->thread, RLIMIT_FSIZE, NULL, &limit) != 0)
        return errno;
    if (S_ISREG(status.st_mode) && length > status.st_size && (uint64_t)length > limit.rlim_cur) {
        kill(call->thread, SIGXFSZ);
        return EFBIG;
    }
    struct descriptor_name name = own_descriptor_name(file);
    return errno_of(truncate(name.text, length));
}

static int read_numbers(const struct notification *call, int64_t numbers[4], size_t count)
{
    int32_t narrow[4];
    if (!call->narrow || call->trap->times == TIME_NANOSECONDS_64)
        return notify_read(call, call->values[0], numbers, count * sizeof *numbers);
    int result = notify_read(call, call->values[0], narrow, count * sizeof *narrow);
    for (size_t i = 0; result == 0 && i < count; i++)
        numbers[i] = narrow[i];
    return result;
}

static int read_times(const struct notification *call, struct timespec times[2])
{
    enum time_form form = call->trap->times;
    int64_t numbers[4] = {0};
    int result = read_numbers(call, numbers, form == TIME_SECONDS ? 2 : 4);
    for (size_t i = 0; result == 0 && i < 2; i++) {
        int64_t part = form == TIME_SECONDS ? 0 : numbers[2 * i + 1];
        if (form == TIME_MICROSECONDS && (part < 0 || part >= MICROSECONDS))
            return EINVAL;
        times[i].tv_sec = numbers[form == TIME_SECONDS ? i : 2 * i];
        times[i].tv_nsec = form == TIME_MICROSECONDS     ? part * 1000
                           : form == TIME_NANOSECONDS_64 ? (int32_t)part
                                                         : part;
    }
    return result;
}

int handle_times(struct notification *call)
{
    AUTO_FD int file = -1;
    struct stat status = {0};
    struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}};
    int result = call->values[0] ? read_times(call, times) : 0;
    if (result != 0 || (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
        return result;
    result = open_file(call, false, &file, &status);
    if (result != 0)
        return result;
    return excuse_removed_file(errno_of(utimensat(file, "", times, AT_EMPTY_PATH)), &status);
}

static bool acl_locks_out(const char *key, const unsigned char *value, size_t size)
{
    return strcmp(key, "system.posix_acl_access") == 0 && size > ACL_OWNER_RIGHTS &&
           (value[ACL_OWNER_RIGHTS] & (R_OK | X_OK)) != (R_OK | X_OK);
}

int handle_xattr(struct notification *call)
{
    AUTO_FD int file = -1;
    struct stat status;
    char key[XATTR_NAME_MAX + 1];
    bool sets = call->trap->operation == OP_SET_XATTR;
    size_t size = sets ? (size_t)call->values[2] : 0;
    int result = notify_read_text(call, call->values[0], key, sizeof key);
    if (result != 0 || size > XATTR_SIZE_MAX)
        return result == ENAMETOOLONG ? ERANGE : result ? result : E2BIG;
    AUTO_FREE void *value = malloc(size + 1);
    if (!value)
        return ENOMEM;
    if ((size && (result = notify_read(call, call->values[1], value, size)) != 0) ||
        (result = open_file(call, acl_locks_out(key, value, size), &file, &status)) != 0)
        return result;
    struct descriptor_name name = own_descriptor_name(file);
    return errno_of(sets ? setxattr(name.text, key, value, size, (int)call->values[3])
                         : removexattr(name.text, key));
}
