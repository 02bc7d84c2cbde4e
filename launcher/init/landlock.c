#include "launcher/init/landlock.h"

#include "base/fd.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than the kernel headers of the oldest systems that we build on. */
#define RIGHT_REFER (1ULL << 13)
#define RIGHT_TRUNCATE (1ULL << 14)
#define RIGHT_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_UNIX_SOCKET 1ULL
#define SCOPE_SIGNAL 2ULL

#define FILE_RIGHTS (LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE | RIGHT_RESOLVE_UNIX)
#define FOLDER_RIGHTS                                                                              \
    (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                              \
     LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |    \
     LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | \
     LANDLOCK_ACCESS_FS_MAKE_SYM | RIGHT_REFER)

/* The streams, and those that a shell's redirections can name. */
#define INHERITED_FDS 10

struct ruleset_attributes {
    uint64_t files, network, scopes;
};

static int new_ruleset(uint64_t files, uint64_t scopes)
{
    struct ruleset_attributes attributes = {.files = files, .scopes = scopes};
    return (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
}

static bool add_rule(int ruleset, int fd, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = fd};
    return !rights ||
           syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

/* /dev/stdout opens the file behind the stream anew. Pipes and sockets need no rule and take none.
 */
static bool let_streams_reopen(const struct landlock *landlock)
{
    for (int fd = 0; fd < INHERITED_FDS; fd++) {
        int flags = fcntl(fd, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
            continue;
        if (!(add_rule(landlock->broker, fd, landlock->writes & FILE_RIGHTS) &&
              add_rule(landlock->command, fd, landlock->writes & FILE_RIGHTS)) &&
            errno != EBADFD)
            return false;
    }
    return true;
}

bool landlock_open(struct landlock *landlock, unsigned abi, unsigned flags, struct error *error)
{
    *landlock = (struct landlock){-1, -1, FOLDER_RIGHTS | LANDLOCK_ACCESS_FS_WRITE_FILE};
    if (!abi)
        return true;
    landlock->writes |= abi >= LANDLOCK_ABI_WITH_TRUNCATE ? RIGHT_TRUNCATE : 0;
    uint64_t more = (flags & LOCKDOWN_LIMITS_SOCKETS ? RIGHT_RESOLVE_UNIX : 0) |
                    (flags & LOCKDOWN_LIMITS_LISTING ? LANDLOCK_ACCESS_FS_READ_DIR : 0);
    /* The command may share a process group with its caller, whom `kill 0` would reach. */
    uint64_t scopes = (abi >= LANDLOCK_ABI_WITH_SCOPES ? SCOPE_SIGNAL : 0) |
                      (flags & LOCKDOWN_LIMITS_ABSTRACT_SOCKETS ? SCOPE_ABSTRACT_UNIX_SOCKET : 0);
    landlock->broker = new_ruleset(landlock->writes, 0);
    landlock->command = new_ruleset(landlock->writes | more, scopes);
    return (landlock->broker >= 0 && landlock->command >= 0 && let_streams_reopen(landlock)) ||
           fail_errno(error, "can't make a Landlock ruleset");
}

static uint64_t rights_of(const struct landlock *landlock, enum lockdown_step step)
{
    switch (step) {
    case STEP_LET_CONNECT:
        return RIGHT_RESOLVE_UNIX;
    case STEP_LET_LIST:
        return LANDLOCK_ACCESS_FS_READ_DIR;
    case STEP_LET_WRITE_EXISTING:
        return landlock->writes & FILE_RIGHTS;
    default:
        return landlock->writes;
    }
}

bool landlock_let(const struct landlock *landlock, enum lockdown_step step, int root,
                  const char *path, struct error *error)
{
    struct stat status;
    if (landlock->command < 0)
        return true;
    const char *name = root == AT_FDCWD ? path : path[1] ? path + 1 : ".";
    AUTO_FD int fd = openat(root, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == EACCES || errno == ENOTDIR))
        return true;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, "can't open %s for Landlock", path);
    uint64_t rights = rights_of(landlock, step) & (S_ISDIR(status.st_mode) ? ~0ULL : FILE_RIGHTS);
    return (add_rule(landlock->broker, fd, rights & landlock->writes) &&
            (step == STEP_LET_BROKER || add_rule(landlock->command, fd, rights))) ||
           fail_errno(error, "can't add a Landlock rule for %s", path);
}

bool landlock_enter(int *ruleset, struct error *error)
{
    AUTO_FD int fd = fd_take(ruleset);
    return fd < 0 || syscall(SYS_landlock_restrict_self, fd, 0) == 0 ||
           fail_errno(error, "can't enter the Landlock ruleset");
}
