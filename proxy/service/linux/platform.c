#include "proxy/service/platform.h"

#include "base/linux/capabilities.h"
#include "proxy/service/linux/confinement.h"
#include <grp.h>
#include <sched.h>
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

bool platform_confine(const struct sink *sink, struct error *error)
{
    return confinement_enter("workers", sink, error);
}
