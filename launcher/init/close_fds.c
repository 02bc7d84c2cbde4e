#include "launcher/init/close_fds.h"

#include "base/fd.h"
#include "base/linux/close_range.h"
#include <unistd.h>

struct kept {
    int fds[LAUNCH_MAX_INHERITED + LAUNCH_FD_COUNT + 1];
    size_t count;
};

static int compare_fds(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static bool close_others(struct kept *kept, struct error *error)
{
    int next = STDERR_FILENO + 1;
    bool closed = true;
    qsort(kept->fds, kept->count, sizeof *kept->fds, compare_fds);
    for (size_t i = 0; i < kept->count; i++) {
        if (kept->fds[i] < next)
            continue;
        closed = closed && close_between(next, kept->fds[i] - 1);
        next = kept->fds[i] + 1;
    }
    return (closed && close_between(next, INT_MAX - 1)) ||
           fail_errno(error, "can't close descriptors in the sandbox");
}

bool close_fds_for_init(const struct launch *launch, int channel, struct error *error)
{
    struct kept kept = {{channel}, 1};
    for (size_t i = 0; i < launch->inherited_count; i++)
        kept.fds[kept.count++] = launch->inherited[i].fd;
    for (size_t i = 0; i < LAUNCH_FD_COUNT; i++)
        kept.fds[kept.count++] = launch->fds[i];
    return close_others(&kept, error);
}

bool close_fds_except(int fd, struct error *error)
{
    return (close_between(0, fd - 1) && close_between(fd + 1, INT_MAX - 1)) ||
           fail_errno(error, "can't close descriptors in the sandbox");
}

bool close_fds_for_command(const struct launch *launch, int channel, struct error *error)
{
    struct kept kept = {{channel}, 1};
    for (size_t i = 0; i < launch->inherited_count; i++)
        if (launch->inherited[i].for_command)
            kept.fds[kept.count++] = launch->inherited[i].fd;
    if (!fd_close_on_exec(channel, true))
        return fail_errno(error, "can't keep the sandbox's channel from the command");
    return close_others(&kept, error);
}
