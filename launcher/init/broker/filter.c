#include "launcher/init/broker/filter.h"

#include "launcher/init/protocol/lockdown_plan.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter.inc"

#define PROGRAM(code)                                                                              \
    {                                                                                              \
        COUNT_OF(code), (struct sock_filter *)(code)                                               \
    }

#define RESTART_BEFORE_RECV (1U << 6) /* Linux 7.4 */

/* Before Linux 5.16 a filter also turns on Spectre mitigations, which slow a build and protect
 * nothing here. */
static int install_filter(enum filter_variant variant, unsigned options)
{
    const struct sock_fprog programs[FILTER_VARIANTS] = {PROGRAM(filter_0), PROGRAM(filter_1),
                                                         PROGRAM(filter_2), PROGRAM(filter_3),
                                                         PROGRAM(filter_4)};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        options | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &programs[variant]);
}

/* The tracer is only for kernels that can't restart an interrupted call themselves. */
static int install_listening_filter(unsigned flags)
{
    bool reads = flags & LOCKDOWN_TRAPS_READS;
    unsigned options = SECCOMP_FILTER_FLAG_NEW_LISTENER |
                       (flags & LOCKDOWN_WAITS_KILLABLY ? SECCOMP_WAIT_KILLABLE_RECV : 0);
    int listener =
        install_filter(reads ? FILTER_READS_TOO : FILTER_WRITES, options | RESTART_BEFORE_RECV);
    if (listener >= 0 || errno != EINVAL)
        return listener;
    return install_filter(reads ? FILTER_READS_TOO_TRACED : FILTER_WRITES_TRACED, options);
}

bool filter_enter(unsigned flags, int *listener, struct error *error)
{
    bool listens = flags & LOCKDOWN_LISTENS;
    int result = listens ? install_listening_filter(flags) : install_filter(FILTER_PLAIN, 0);
    *listener = listens ? result : -1;
    return result >= 0 ||
           fail_errno(error, "can't install the system-call filter; picket needs a kernel with "
                             "seccomp filters, and a container that allows them");
}

const struct trap *filter_trap(uint32_t architecture, uint32_t number)
{
    for (size_t i = 0; i < COUNT_OF(trap_numbers); i++)
        if (trap_numbers[i].number == number && trap_numbers[i].architecture == architecture)
            return &syscall_table[trap_numbers[i].trap];
    return NULL;
}
