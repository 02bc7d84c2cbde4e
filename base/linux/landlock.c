#include "base/linux/landlock.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILE_RIGHTS                                                                                \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |   \
     RIGHT_TRUNCATE | RIGHT_RESOLVE_UNIX)

int landlock_abi(void)
{
    return (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

/* An older kernel accepts the longer struct as long as the members that it doesn't know are 0. */
int landlock_create(uint64_t rights, uint64_t scopes)
{
    const struct {
        uint64_t files, network, scopes;
    } attributes = {.files = rights, .scopes = scopes};
    return (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
}

bool landlock_allow(int ruleset, int fd, uint64_t rights)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    const struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? rights : rights & FILE_RIGHTS, .parent_fd = fd};
    return !rule.allowed_access ||
           syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool landlock_restrict(int ruleset)
{
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
