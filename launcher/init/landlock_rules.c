#include "launcher/init/landlock_rules.h"

#include "base/fd.h"
#include "base/linux/landlock.h"
#include <errno.h>
#include <fcntl.h>

#define CONTENT_RIGHTS (LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE)
#define FOLDER_RIGHTS                                                                              \
    (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                              \
     LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |    \
     LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | \
     LANDLOCK_ACCESS_FS_MAKE_SYM | RIGHT_REFER)

/* The standard streams, and the descriptors up to 9 that a shell's redirections can name. */
#define INHERITED_FDS 10

/* /dev/stdout reopens the file behind the stream. Pipes and sockets take no rule (EBADFD). */
static bool let_streams_reopen(const struct landlock_rules *landlock)
{
    for (int fd = 0; fd < INHERITED_FDS; fd++) {
        int flags = fcntl(fd, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
            continue;
        if (!(landlock_allow(landlock->broker, fd, landlock->writes & CONTENT_RIGHTS) &&
              landlock_allow(landlock->command, fd, landlock->writes & CONTENT_RIGHTS)) &&
            errno != EBADFD)
            return false;
    }
    return true;
}

bool landlock_rules_open(struct landlock_rules *landlock, unsigned abi, unsigned flags,
                         struct error *error)
{
    *landlock = (struct landlock_rules){-1, -1, FOLDER_RIGHTS | LANDLOCK_ACCESS_FS_WRITE_FILE};
    if (!abi)
        return true;
    landlock->available = true;
    landlock->writes |= abi >= LANDLOCK_ABI_WITH_TRUNCATE ? RIGHT_TRUNCATE : 0;
    uint64_t more = (flags & LOCKDOWN_LIMITS_SOCKETS ? RIGHT_RESOLVE_UNIX : 0) |
                    (flags & LOCKDOWN_LIMITS_LISTING ? LANDLOCK_ACCESS_FS_READ_DIR : 0);
    /* The command may share a process group with its caller, whom `kill 0` would reach. */
    uint64_t scopes = (abi >= LANDLOCK_ABI_WITH_SCOPES ? SCOPE_SIGNAL : 0) |
                      (flags & LOCKDOWN_LIMITS_ABSTRACT_SOCKETS ? SCOPE_ABSTRACT_UNIX_SOCKET : 0);
    if (flags & LOCKDOWN_NESTS) {
        landlock->command = scopes ? landlock_create(0, scopes) : -1;
        return !scopes || landlock->command >= 0 ||
               fail_errno(error, "can't make a Landlock ruleset");
    }
    landlock->broker = landlock_create(landlock->writes, 0);
    landlock->command = landlock_create(landlock->writes | more, scopes);
    return (landlock->broker >= 0 && landlock->command >= 0 && let_streams_reopen(landlock)) ||
           fail_errno(error, "can't make a Landlock ruleset");
}

static uint64_t rights_of(const struct landlock_rules *landlock, enum lockdown_step step)
{
    switch (step) {
    case STEP_LET_CONNECT:
        return RIGHT_RESOLVE_UNIX;
    case STEP_LET_LIST:
        return LANDLOCK_ACCESS_FS_READ_DIR;
    case STEP_LET_WRITE_EXISTING:
        return landlock->writes & CONTENT_RIGHTS;
    default:
        return landlock->writes;
    }
}

bool landlock_rules_add(const struct landlock_rules *landlock, enum lockdown_step step, int root,
                        const char *path, struct error *error)
{
    if (landlock->broker < 0)
        return true;
    const char *name = root == AT_FDCWD ? path : path[1] ? path + 1 : ".";
    AUTO_FD int fd = openat(root, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == EACCES || errno == ENOTDIR))
        return true;
    if (fd < 0)
        return fail_errno(error, "can't open %s for Landlock", path);
    uint64_t rights = rights_of(landlock, step);
    return (landlock_allow(landlock->broker, fd, rights & landlock->writes) &&
            (step == STEP_LET_BROKER || landlock_allow(landlock->command, fd, rights))) ||
           fail_errno(error, "can't add a Landlock rule for %s", path);
}

bool landlock_rules_enter_read_only(struct landlock_rules *landlock, struct error *error)
{
    if (!landlock->available)
        return true;
    int no_writes = landlock_create(landlock->writes, 0);
    if (no_writes < 0)
        return fail_errno(error, "can't make a Landlock ruleset");
    return landlock_rules_enter(&no_writes, error) &&
           landlock_rules_enter(&landlock->command, error);
}

bool landlock_rules_enter(int *ruleset, struct error *error)
{
    AUTO_FD int fd = fd_take(ruleset);
    return fd < 0 || landlock_restrict(fd) || fail_errno(error, "can't enter the Landlock ruleset");
}
