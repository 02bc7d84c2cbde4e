#include "launcher/init/broker/filter.h"

#include "launcher/init/protocol/lockdown_plan.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter.inc"

#define PROGRAM(code)                                                                              \
    {                                                                                              \
        COUNT_OF(code), (struct sock_filter *)(code)                                               \
    }

bool filter_enter(unsigned flags, int *listener, struct error *error)
{
    const struct sock_fprog programs[FILTER_VARIANTS] = {PROGRAM(filter_0), PROGRAM(filter_1),
                                                         PROGRAM(filter_2)};
    enum filter_variant variant = FILTER_PLAIN;
    /* Before Linux 5.16 a filter also turns on Spectre mitigations, which slow a build and protect
     * nothing here. */
    unsigned options = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if (flags & LOCKDOWN_LISTENS) {
        variant = flags & LOCKDOWN_TRAPS_READS ? FILTER_READS_TOO : FILTER_WRITES;
        options |= SECCOMP_FILTER_FLAG_NEW_LISTENER;
        options |= flags & LOCKDOWN_WAITS_KILLABLY ? SECCOMP_WAIT_KILLABLE_RECV : 0;
    }
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, options, &programs[variant]);
    *listener = variant == FILTER_PLAIN ? -1 : (int)result;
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
