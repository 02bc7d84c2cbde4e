/* kernel_has broker   or   kernel_has landlock ABI
 *
 * Asks the kernel for a feature, so that a test can tell whether to skip itself. It shares no code
 * with picket: otherwise a bug that turned a feature off would also skip that feature's tests.
 * Exits with 0 if the kernel has the feature, 1 if it doesn't, and 2 on bad usage.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, of Linux 5.19, which older headers lack. */
#define WAIT_KILLABLY (1U << 5)

static bool has_seccomp_listener(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {1, &allow};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                   SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLY, &program) >= 0;
}

static bool has_openat2(void)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC};
    return syscall(SYS_openat2, AT_FDCWD, "/", &how, sizeof how) >= 0;
}

/* From a ptrace_scope of 2, Yama keeps a parent from reading its child's memory. */
static bool can_read_child_memory(void)
{
    char from = 0, to, scope = '0';
    struct iovec source = {&from, 1}, target = {&to, 1};
    int yama = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (yama >= 0 && read(yama, &scope, 1) == 1 && scope >= '2')
        return false;
    return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == 1;
}

static long landlock_abi(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "broker") == 0)
        return has_seccomp_listener() && has_openat2() && can_read_child_memory() ? 0 : 1;
    if (count == 3 && strcmp(arguments[1], "landlock") == 0) {
        char *end;
        long wanted = strtol(arguments[2], &end, 10);
        if (wanted > 0 && !*end)
            return landlock_abi() >= wanted ? 0 : 1;
    }
    (void)fputs("usage: kernel_has broker | kernel_has landlock ABI\n", stderr);
    return 2;
}
