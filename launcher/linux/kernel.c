#include "launcher/linux/kernel.h"

#include "base/fd.h"
#include "base/linux/landlock.h"
#include "base/text.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Reads a one-digit sysctl. Returns 0 if the kernel lacks it. */
static int read_sysctl_digit(const char *path)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    char digit;
    return fd >= 0 && read(fd, &digit, 1) == 1 ? digit - '0' : 0;
}

/* The kernel checks the flags before it reads the filter, so EFAULT means that it knows them. */
static bool seccomp_accepts_flags(unsigned flags)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, NULL) < 0 && errno == EFAULT;
}

int kernel_try_filter(bool with_listener)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return errno;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            with_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0,
                            &(struct sock_fprog){1, &allow});
    if (listener < 0)
        return errno;
    if (with_listener)
        close((int)listener);
    return 0;
}

/* Runs on a thread of its own, so that the filter goes away when the thread ends. */
static void *try_listener(void *result)
{
    *(bool *)result = kernel_try_filter(true) == 0;
    return NULL;
}

static bool outer_filter_allows_listener(void)
{
    pthread_t thread;
    bool allowed = false;
    char from = 0, to;
    struct iovec source = {&from, 1}, target = {&to, 1};
    return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == 1 &&
           pthread_create(&thread, NULL, try_listener, &allowed) == 0 &&
           pthread_join(thread, NULL) == 0 && allowed;
}

bool kernel_is_behind_sandbox(void)
{
    return text_equal(getenv("FENCE_SANDBOX"), "1");
}

/* The kernel itself rejects CLONE_VFORK with EINVAL. */
bool kernel_filters_user_namespaces(void)
{
    return unshare(CLONE_NEWUSER | CLONE_VFORK) != 0 && errno == EPERM;
}

static const char *why_no_listener(void)
{
    if (!seccomp_accepts_flags(SECCOMP_FILTER_FLAG_NEW_LISTENER) ||
        (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != 0 && !outer_filter_allows_listener()))
        return kernel_is_behind_sandbox() ? KERNEL_LISTENER_TAKEN
                                          : "the kernel refuses a seccomp listener";
    if (syscall(SYS_openat2, AT_FDCWD, "", NULL, 0) < 0 && errno != EINVAL)
        return "the kernel refuses openat2";
    if (read_sysctl_digit("/proc/sys/kernel/yama/ptrace_scope") >= 2)
        return "kernel.yama.ptrace_scope is above 1";
    return NULL;
}

struct kernel kernel_probe(void)
{
    int abi = landlock_abi();
    return (struct kernel){
        .landlock_abi = abi >= LANDLOCK_ABI_WITH_REFER ? (unsigned)abi : 0,
        .no_landlock = kernel_is_behind_sandbox()
                           ? KERNEL_LANDLOCK_WITHHELD
                           : "the kernel offers no Landlock (Linux 5.19 or later)",
        .no_listener = why_no_listener(),
        .waits_killably =
            seccomp_accepts_flags(SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_WAIT_KILLABLE_RECV),
    };
}

/* Ubuntu's AppArmor profile removes the capability from whatever bubblewrap starts, even with the
 * sysctl off, and a setuid bubblewrap refuses to give it. */
bool kernel_lets_init_mount(void)
{
    struct stat bubblewrap;
    return read_sysctl_digit("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == 0 &&
           access("/etc/apparmor.d/bwrap-userns-restrict", F_OK) != 0 &&
           !(stat("/usr/bin/bwrap", &bubblewrap) == 0 && bubblewrap.st_mode & S_ISUID) &&
           syscall(SYS_mount_setattr, -1, "", 0, NULL, 0) < 0 && errno == EINVAL &&
           syscall(SYS_open_tree, -1, "", 0) < 0 && errno == ENOENT &&
           syscall(SYS_openat2, AT_FDCWD, "", NULL, 0) < 0 && errno == EINVAL;
}
