#include "policy/fs/fs_times.h"

#include "base/clock.h"
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

static uint64_t time_of(int folder, const char *name, bool birth)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    struct timespec time = birth ? status.st_birthtimespec : status.st_ctimespec;
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

uint64_t fs_birth_time(int folder, const char *name)
{
    return time_of(folder, name, true);
}

uint64_t fs_change_time(int folder, const char *name)
{
    return time_of(folder, name, false);
}
