#include "policy/fs/fs_times.h"

#include "base/clock.h"
#include <fcntl.h>
#include <sys/stat.h>

static uint64_t time_of(int folder, const char *name, unsigned which)
{
    struct statx status;
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW, which, &status) != 0 || !(status.stx_mask & which))
        return 0;
    struct statx_timestamp time = which == STATX_BTIME ? status.stx_btime : status.stx_ctime;
    return (uint64_t)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

uint64_t fs_birth_time(int folder, const char *name)
{
    return time_of(folder, name, STATX_BTIME);
}

uint64_t fs_change_time(int folder, const char *name)
{
    return time_of(folder, name, STATX_CTIME);
}
