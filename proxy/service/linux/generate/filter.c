/* Prints, as C, the seccomp filter of the processes that serve the network: the service's workers
 * and a run's proxy. It runs during the build. The filter is an allow list: any other call fails
 * with EPERM, and a call of another architecture kills the thread.
 *
 *     generate-worker-filter [ARCHITECTURE]
 */
#include "base/compiler.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* Allowed with any arguments. An architecture has only some of the names. */
static const char *const calls[] = {
    /* Memory, threads and the end of the process. */
    "brk munmap mremap madvise futex futex_time64 set_robust_list rseq sched_yield",
    "sched_getaffinity getpid gettid getuid geteuid getuid32 geteuid32 getgid getegid getgid32",
    "getegid32 exit exit_group restart_syscall",
    /* Its own signal handlers. */
    "rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack",
    /* Time, randomness and facts about the machine. */
    "clock_gettime clock_gettime64 clock_getres gettimeofday time nanosleep clock_nanosleep",
    "clock_nanosleep_time64 getrandom uname sysinfo getrlimit ugetrlimit",
    /* Descriptors that it has. */
    "read readv pread64 write writev lseek _llseek close dup pipe pipe2 splice eventfd2",
    "epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 poll ppoll ppoll_time64",
    /* Sockets that it has. */
    "accept accept4 bind listen connect shutdown getsockname getpeername getsockopt setsockopt",
    "send sendto sendmsg recv recvfrom recvmsg",
    /* The resolver's files, libraries and the CA folders. Landlock says which can be opened. */
    "fstat fstat64 stat stat64 newfstatat fstatat64 statx getdents64 lstat lstat64 readlink",
    "readlinkat access faccessat faccessat2",
#ifdef FOR_SANITIZERS
    /* The leak check stops the process's threads from a helper that traces them. */
    "clone ptrace wait4 prctl getppid getdents",
#endif
};

#define INT_IS(index, value)                                                                       \
    {                                                                                              \
        index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                               \
    }
#define BITS_ARE(index, mask, value)                                                               \
    {                                                                                              \
        index, SCMP_CMP_MASKED_EQ, mask, value                                                     \
    }
#define SOCKET_TYPE_IS(type) BITS_ARE(1, 0xf, type)
#define READ_ONLY(index) BITS_ARE(index, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)

/* Allowed if the arguments pass every test of a row. */
static const struct {
    const char *name;
    struct scmp_arg_cmp tests[2];
} uses[] = {
    /* A library can be mapped, but no memory that the process has filled itself becomes code. */
    {"mmap mmap2", {BITS_ARE(2, PROT_EXEC, 0)}},
    {"mmap mmap2", {BITS_ARE(2, PROT_WRITE, 0), BITS_ARE(3, MAP_ANONYMOUS, 0)}},
    {"mprotect", {BITS_ARE(2, PROT_EXEC, 0)}},
    {"clone", {BITS_ARE(0, CLONE_THREAD | CLONE_NEWNET | CLONE_NEWNS, CLONE_THREAD)}},
    /* Landlock may be missing, and its first version can't deny truncation. */
    {"open", {READ_ONLY(1)}},
    {"openat", {READ_ONLY(2)}},
    {"socket", {INT_IS(0, AF_INET), SOCKET_TYPE_IS(SOCK_STREAM)}},
    {"socket", {INT_IS(0, AF_INET), SOCKET_TYPE_IS(SOCK_DGRAM)}},
    {"socket", {INT_IS(0, AF_INET6), SOCKET_TYPE_IS(SOCK_STREAM)}},
    {"socket", {INT_IS(0, AF_INET6), SOCKET_TYPE_IS(SOCK_DGRAM)}},
    {"socket", {INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_ROUTE)}},
    {"socket", {INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_SOCK_DIAG)}},
    /* F_SETOWN and FIOSETOWN, which are missing here, would send signals to other processes. */
    {"fcntl fcntl64", {INT_IS(1, F_GETFD)}},
    {"fcntl fcntl64", {INT_IS(1, F_SETFD)}},
    {"fcntl fcntl64", {INT_IS(1, F_GETFL)}},
    {"fcntl fcntl64", {INT_IS(1, F_SETFL), BITS_ARE(2, O_ASYNC, 0)}},
    {"fcntl fcntl64", {INT_IS(1, F_DUPFD_CLOEXEC)}},
    {"fcntl fcntl64", {INT_IS(1, F_GETPIPE_SZ)}},
    {"fcntl fcntl64", {INT_IS(1, F_SETPIPE_SZ)}},
    {"ioctl", {INT_IS(1, FIONREAD)}},
    {"ioctl", {INT_IS(1, SIOCOUTQ)}},
    {"ioctl", {INT_IS(1, SIOCOUTQNSD)}},
    {"ioctl", {INT_IS(1, SIOCGSKNS)}},
    {"ioctl", {INT_IS(1, SIOCGIFINDEX)}},
    {"ioctl", {INT_IS(1, SIOCGIFNAME)}},
    {"prlimit64", {INT_IS(0, 0), {2, SCMP_CMP_EQ, 0}}},
};

/* Takes 0 or a negative errno, as libseccomp returns them. */
static void require_success(int result, const char *what)
{
    if (result == 0)
        return;
    (void)fprintf(stderr, "can't make the workers' filter: %s: %s\n", what, strerror(-result));
    exit(1);
}

/* `names` are separated by spaces. */
static void allow_calls(scmp_filter_ctx filter, const char *names, unsigned test_count,
                        const struct scmp_arg_cmp *tests)
{
    for (size_t length; *(names += strspn(names, " ")); names += length) {
        char name[64];
        length = strcspn(names, " ");
        (void)snprintf(name, sizeof name, "%.*s", (int)length, names);
        int call = seccomp_syscall_resolve_name(name);
        require_success(call == __NR_SCMP_ERROR ? -ENOSYS : 0, name);
        require_success(seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, test_count, tests),
                        name);
    }
}

static void print_filter(scmp_filter_ctx filter)
{
    FILE *file = tmpfile();
    require_success(file ? 0 : -errno, "a temporary file");
    require_success(seccomp_export_bpf(filter, fileno(file)), "export");
    require_success(fseek(file, 0, SEEK_SET) == 0 ? 0 : -errno, "a temporary file");
    printf("static const struct sock_filter worker_filter[] = {\n");
    for (struct sock_filter code; fread(&code, sizeof code, 1, file) == 1;)
        printf("    {%#x, %u, %u, %#x},\n", code.code, code.jt, code.jf, code.k);
    printf("};\n");
    require_success(ferror(file) || fclose(file) != 0 ? -EIO : 0, "a temporary file");
}

int main(int count, char **arguments)
{
    uint32_t target = count > 1 ? seccomp_arch_resolve_name(arguments[1]) : seccomp_arch_native();
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    require_success(filter ? 0 : -ENOMEM, "a filter");
    require_success(target ? 0 : -EINVAL, "the architecture");
    if (target != seccomp_arch_native()) {
        require_success(seccomp_arch_add(filter, target), "the architecture");
        require_success(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), "the architecture");
    }
    require_success(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary search");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        allow_calls(filter, calls[i], 0, NULL);
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        allow_calls(filter, uses[i].name, uses[i].tests[1].op ? 2 : 1, uses[i].tests);
    /* seccomp can't inspect the arguments of clone3. On ENOSYS, libc falls back to clone. */
    require_success(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0),
                    "clone3");
    print_filter(filter);
    seccomp_release(filter);
    return fflush(stdout) != 0;
}
