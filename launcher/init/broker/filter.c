#include "launcher/init/broker/filter.h"

#include "launcher/init/broker/filter_variant.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PROGRAM(code)                                                                              \
    {                                                                                              \
        COUNT_OF(code), (struct sock_filter *)(code)                                               \
    }

#include "filter.inc"

#define RESTART_BEFORE_RECV (1U << 6) /* Linux 7.4 */

/* Before Linux 5.16 a filter also turns on Spectre mitigations, which slow a build and protect
 * nothing here. */
static int install_filter(const struct sock_fprog *program, unsigned options)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        options | SECCOMP_FILTER_FLAG_SPEC_ALLOW, program);
}

static enum filter_traps traps_for(unsigned flags)
{
    if (!(flags & LOCKDOWN_LISTENS))
        return TRAPS_NOTHING;
    if (flags & LOCKDOWN_NATIVE_WRITES)
        return TRAPS_EXEC;
    return flags & LOCKDOWN_TRAPS_READS ? TRAPS_READS_TOO : TRAPS_WRITES;
}

/* The tracer is only for kernels that can't restart an interrupted call themselves. */
static int install_listening_filter(unsigned variant, unsigned flags)
{
    unsigned options = SECCOMP_FILTER_FLAG_NEW_LISTENER |
                       (flags & LOCKDOWN_WAITS_KILLABLY ? SECCOMP_WAIT_KILLABLE_RECV : 0);
    int listener = install_filter(&variants[variant], options | RESTART_BEFORE_RECV);
    if (listener >= 0 || errno != EINVAL)
        return listener;
    return install_filter(&variants[variant | VARIANT_TRACED], options);
}

bool filter_enter(unsigned flags, int *listener, struct error *error)
{
    static const struct sock_fprog cgroup_filter = PROGRAM(no_cgroup_namespace);
    unsigned variant = traps_for(flags) | (flags & LOCKDOWN_NESTS ? VARIANT_NESTS : 0);
    bool listens = flags & LOCKDOWN_LISTENS;
    int result = flags & LOCKDOWN_KEEPS_CGROUP ? install_filter(&cgroup_filter, 0) : 0;
    if (result >= 0)
        result = listens ? install_listening_filter(variant, flags)
                         : install_filter(&variants[variant], 0);
    *listener = listens ? result : -1;
    return result >= 0 ||
           fail_errno(error, "can't install the seccomp filter; picket needs a kernel with "
                             "seccomp filters, and a container that allows them");
}

const struct trap *filter_trap(uint32_t architecture, uint32_t number)
{
    for (size_t i = 0; i < COUNT_OF(trap_numbers); i++)
        if (trap_numbers[i].number == number && trap_numbers[i].architecture == architecture)
            return &syscall_table[trap_numbers[i].trap];
    return NULL;
}
