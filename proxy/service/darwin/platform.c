#include "proxy/service/platform.h"

#include <sys/resource.h>
#include <unistd.h>

bool platform_spreads_connections(void)
{
    return false;
}

unsigned platform_processors(void)
{
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (unsigned)count : 1;
}

bool platform_become(uid_t user, gid_t group, struct error *error)
{
    return user == geteuid() ||
           (setgroups(1, &group) == 0 && setgid(group) == 0 && setuid(user) == 0) ||
           fail_errno(error, "can't change the user");
}

bool platform_forbid_dumps(void)
{
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0;
}

bool platform_confine(const struct sink *sink, struct error *error)
{
    return sink_fallback(sink, error, "on macOS the workers have all the rights of their user");
}
