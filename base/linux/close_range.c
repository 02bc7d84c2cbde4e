#include "base/linux/close_range.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool close_between(int first, int last)
{
    struct rlimit limit;
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return true;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    for (int fd = first; fd <= last && (rlim_t)fd < limit.rlim_cur; fd++)
        close(fd);
    return true;
}
