#include "base/linux/core_dumps.h"

#include "base/fd.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

bool core_dumps_omit_memory(struct error *error)
{
    AUTO_FD int filter = open("/proc/self/coredump_filter", O_WRONLY | O_CLOEXEC);
    /* A kernel that makes no dumps has no such file, and an undumpable process can't open it. */
    if (filter < 0 && (errno == ENOENT || prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) == 0))
        return true;
    return (filter >= 0 && fd_write_all(filter, "0", 1)) ||
           fail_errno(error, "can't keep secrets out of core dumps");
}
