/* own_calls [ARCHITECTURE]: prints the allow-list filters of the init's own processes as C
 * (launcher/init/own_filter.h).
 *
 * To allow another call, add it to a group below, under each name that glibc uses for it on x86-64
 * and on AArch64. A name that an architecture lacks is left out of its filter. */
#include "base/compiler.h"
#include "launcher/init/generate/bpf.h"
#include "launcher/init/own_filter.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    INIT = 1 << OWN_INIT,
    KEEPER = 1 << OWN_KEEPER,
    SSH_JUDGE = 1 << OWN_SSH_JUDGE,
    EVERYONE = (1 << OWN_COUNT) - 1
};

static const struct call_group {
    unsigned who;
    const char *names;
} groups[] = {
    /* Memory, the channel, and what libc and the sanitizers need beneath any code. */
    {EVERYONE, "brk munmap mremap madvise futex getrandom sysinfo clock_gettime getpid gettid "
               "sched_yield sigaltstack rt_sigprocmask rt_sigreturn restart_syscall exit_group "
               "recvmsg sendmsg"},
    /* Reading files and folders. */
    {INIT | KEEPER | SSH_JUDGE, "openat2 read close fstat stat newfstatat getdents64"},
    {INIT | KEEPER, "openat lstat statx statfs fstatfs readlink readlinkat access faccessat "
                    "faccessat2 getcwd fchdir lseek pread64 fcntl"},
    /* Waiting and limits. abort() needs no call, since its tgkill is refused and reported. */
    {INIT | KEEPER, "poll ppoll getrlimit setrlimit prlimit64"},
    /* The keeper's stand-ins and mount points, and the broker's writes. */
    {INIT | KEEPER, "write writev ftruncate mknodat renameat unlinkat utimensat umask"},
    {INIT, "mkdirat symlinkat linkat renameat2 truncate chmod fchmod fchmodat fchown fchownat "
           "setxattr removexattr sendfile fsync getuid geteuid getgid getegid"},
    /* Saving files for the history. */
    {INIT, "pwrite64 copy_file_range llistxattr lgetxattr"},
    /* Binding a Unix socket for the command, from a child whose root is the host's. */
    {INIT, "bind chroot close_range"},
    /* The broker's threads. */
    {INIT, "rt_sigaction set_robust_list rseq sched_getaffinity exit"},
    /* Looking into the command's processes, and supervising them. */
    {INIT, "process_vm_readv pidfd_open pidfd_getfd kcmp ptrace kill wait4 waitid getpgid getpgrp "
           "getsid signalfd4 rt_sigtimedwait dup2 dup3"},
    /* The bridge, and asking the kernel which sockets listen. */
    {INIT, "recvfrom sendto"},
    {KEEPER, "setns mount umount2 open_tree move_mount mount_setattr"},
};

#define IOCTL_TYPE 0xff00U
#define NOT_ONLY_READING (O_ACCMODE | O_CREAT | O_TRUNC)
#define NEW_NAMESPACES                                                                             \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |  \
     CLONE_NEWNET)

/* Calls that are allowed only if an argument, under a mask, has a certain value. */
static const struct narrow_call {
    const char *name;
    unsigned who;
    unsigned argument;
    uint32_t mask, value;
} conditionals[] = {
    {"mmap", EVERYONE, 2, PROT_EXEC, 0},
    {"mprotect", EVERYONE, 2, PROT_EXEC, 0},
    {"openat", SSH_JUDGE, 2, NOT_ONLY_READING, 0},
    {"clone", INIT, 0, CLONE_THREAD | NEW_NAMESPACES, CLONE_THREAD},
    {"clone", INIT, 0, ~(uint32_t)CLONE_NEWUSER, CLONE_FILES}, /* the child that binds */
    {"unshare", INIT, 0, LOW_HALF, CLONE_FS},
    {"ioctl", INIT, 1, IOCTL_TYPE, '!' << 8},  /* the seccomp listener */
    {"ioctl", INIT, 1, IOCTL_TYPE, 0xb7 << 8}, /* questions about namespaces */
    {"ioctl", INIT, 1, LOW_HALF, TIOCGPGRP},
    {"ioctl", INIT, 1, LOW_HALF, TIOCSPGRP},
    {"socket", INIT, 0, LOW_HALF, AF_INET},
    {"socket", INIT, 0, LOW_HALF, AF_INET6},
    {"socket", INIT, 0, LOW_HALF, AF_NETLINK},
};

/* Calls that libseccomp 2.5.4 can't name. Their numbers are the same on every architecture. */
static const struct numbered_call {
    unsigned who;
    uint32_t number;
} numbered[] = {
    {INIT, 452}, /* fchmodat2 */
};

static void allow_group(scmp_filter_ctx filter, const char *names)
{
    while (*names) {
        char name[32];
        int length = (int)strcspn(names, " ");
        (void)snprintf(name, sizeof name, "%.*s", length, names);
        add_rule(filter, SCMP_ACT_ALLOW, name, 0, NULL);
        names += length + (names[length] == ' ');
    }
}

static void print_filter(uint32_t architecture, unsigned process)
{
    unsigned who = 1U << process;
    scmp_filter_ctx filter = start_filter(&architecture, 1, SCMP_ACT_TRAP, SCMP_ACT_KILL_PROCESS);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (groups[i].who & who)
            allow_group(filter, groups[i].names);
    for (size_t i = 0; i < COUNT_OF(conditionals); i++) {
        const struct narrow_call *row = &conditionals[i];
        struct scmp_arg_cmp condition = masked(row->argument, row->mask, row->value);
        if (row->who & who)
            add_rule(filter, SCMP_ACT_ALLOW, row->name, 1, &condition);
    }
    /* A filter can't read its flags. On ENOSYS, glibc starts a thread with clone. */
    if (who == INIT)
        add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3", 0, NULL);
    printf("static const struct sock_filter own_filter_%u[] = {\n", process);
    print_instruction(
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        if (numbered[i].who & who)
            print_range(numbered[i].number, numbered[i].number + 1, SCMP_ACT_ALLOW);
    finish_filter(filter);
}

int main(int count, char **arguments)
{
    uint32_t architecture = choose_architecture(count > 1 ? arguments[1] : NULL);
    bool known = architecture == SCMP_ARCH_X86_64 || architecture == SCMP_ARCH_AARCH64;
    require_success(known ? 0 : -ENOTSUP, "the init's calls are listed for x86-64 and AArch64");
    for (unsigned process = 0; process < OWN_COUNT; process++)
        print_filter(architecture, process);
    printf("static const struct sock_fprog own_filters[OWN_COUNT] = {\n");
    for (unsigned process = 0; process < OWN_COUNT; process++)
        printf("    {COUNT_OF(own_filter_%u), (struct sock_filter *)own_filter_%u},\n", process,
               process);
    printf("};\n");
    return fflush(stdout) != 0;
}
