#include "proxy/service/platform.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "base/text.h"
#include "proxy/service/linux/confinement.h"
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

bool platform_spreads_connections(void)
{
    return true;
}

unsigned platform_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

bool platform_become(uid_t user, gid_t group, struct error *error)
{
    if (user != geteuid() && (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || setgroups(0, NULL) != 0 ||
                              setgid(group) != 0 || setuid(user) != 0))
        return fail_errno(error, "can't change the user");
    return capabilities_drop(1U << CAP_DAC_READ_SEARCH) ||
           fail_errno(error, "can't drop privileges");
}

/* The service's own descriptors are all close-on-exec, and none that it inherited can be. */
static void close_if_inherited(int fd)
{
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
        close(fd);
}

/* Landlock has no say in a descriptor that is already open. The master keeps these, since a path
 * such as /dev/fd/3 may name its policy or its audit log. A chroot may have no /proc. */
static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");
    uint64_t fd;
    if (!folder) {
        for (fd = fd_limit(); fd-- > 0;)
            close_if_inherited((int)fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &fd))
            close_if_inherited((int)fd);
    closedir(folder);
}

bool platform_forbid_dumps(void)
{
    return confinement_forbid_dumps();
}

bool platform_confine(const struct sink *sink, struct error *error)
{
    close_inherited();
    return confinement_enter("workers", sink, error);
}
