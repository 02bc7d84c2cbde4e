/* generate [ARCHITECTURE]: prints the system-call filters as C. It runs during the build, because
 * libseccomp takes longer to compile a filter than the rest of a sandbox takes to start. */
#include "base/compiler.h"
#include "launcher/init/broker/filter_variant.h"
#include "launcher/init/broker/syscall_table.h"
#include "launcher/init/generate/bpf.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

/* Calls from setxattrat on are newer than this filter, which can't tell what they would allow. */
#define FIRST_UNKNOWN 463
#define FIRST_OF_X32 512

static const char *const forbidden[] = {
    "init_module",
    "finit_module",
    "delete_module",
    "kexec_load",
    "kexec_file_load",
    "reboot",
    "add_key",
    "request_key",
    "keyctl",
    "bpf",
    "perf_event_open",
    "userfaultfd",
    "open_by_handle_at",
    "swapon",
    "swapoff",
    "acct",
    "quotactl",
    "quotactl_fd",
    "syslog",
    "vhangup",
    "uselib",
    "settimeofday",
    "clock_settime",
    "clock_settime64",
    "iopl",
    "ioperm",
    "lookup_dcookie",
};

/* Without a user namespace of its own, the command lacks the capability for these anyway. */
static const char *const for_nesting[] = {
    "mount",  "umount",   "umount2", "pivot_root", "chroot",    "setns",      "mount_setattr",
    "fsopen", "fsconfig", "fsmount", "fspick",     "open_tree", "move_mount",
};

/* Their first argument can ask for new namespaces. */
static const char *const unsharing[] = {"clone", "unshare"};

/* A filter can't inspect these calls' arguments. On ENOSYS, programs fall back to older calls. */
static const char *const absent[] = {"io_uring_setup", "io_uring_enter", "io_uring_register",
                                     "clone3"};

/* The kernel ignores the upper half of each of these arguments, so the filter must too. */
static const struct conditional {
    const char *name;
    unsigned argument;
    uint32_t mask, value;
    unsigned error;
} conditionals[] = {
    {"ioctl", 1, LOW_HALF, TIOCSTI, EPERM},
    {"ioctl", 1, LOW_HALF, TIOCLINUX, EPERM},
    {"ioctl", 1, LOW_HALF, TIOCSETD, EPERM},
    /* vsock reaches a virtual machine's host from any network namespace. */
    {"socket", 0, LOW_HALF, AF_VSOCK, EAFNOSUPPORT},
    {"socket", 0, LOW_HALF, AF_ALG, EAFNOSUPPORT},
};

/* The other ABIs that a machine's kernel may run. */
static const uint32_t compat_abis[][2] = {
    {SCMP_ARCH_X86_64, SCMP_ARCH_X86},
    {SCMP_ARCH_X86_64, SCMP_ARCH_X32},
    {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM},
};

struct abis {
    uint32_t items[COUNT_OF(compat_abis) + 1];
    size_t count;
};

static bool is_trapped(const struct trap *trap, unsigned variant)
{
    if ((variant & VARIANT_TRAPS) == TRAPS_NOTHING)
        return false;
    switch (trap->operation) {
    case OP_EXEC:
    case OP_LISTEN:
        return true;
    case OP_SIGACTION:
    case OP_PTRACE:
        return variant & VARIANT_TRACED;
    case OP_USER_NAMESPACE:
        return !(variant & VARIANT_NESTS);
    case OP_UNLINK: /* launcher/init/broker/nested.h says why nesting needs these */
    case OP_RENAME:
    case OP_LANDLOCK:
        return variant & VARIANT_NESTS || (variant & VARIANT_TRAPS) != TRAPS_EXEC;
    default:
        return (variant & VARIANT_TRAPS) != TRAPS_EXEC;
    }
}

/* Refuses a kind of namespace, unless the variant leaves that to the broker. */
static void refuse_namespace(scmp_filter_ctx filter, uint32_t kind, unsigned variant)
{
    struct scmp_arg_cmp condition = masked(0, kind, kind);
    for (size_t i = 0; i < COUNT_OF(unsharing); i++) {
        bool trapped = false;
        for (const struct trap *trap = syscall_table; trap < syscall_table + syscall_table_size;
             trap++)
            trapped |= strcmp(trap->name, unsharing[i]) == 0 && is_trapped(trap, variant);
        if (!trapped)
            add_rule(filter, SCMP_ACT_ERRNO(EPERM), unsharing[i], 1, &condition);
    }
}

static void add_refusals(scmp_filter_ctx filter, unsigned variant)
{
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        add_rule(filter, SCMP_ACT_ERRNO(EPERM), forbidden[i], 0, NULL);
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        add_rule(filter, SCMP_ACT_ERRNO(ENOSYS), absent[i], 0, NULL);
    for (size_t i = 0; i < COUNT_OF(conditionals); i++) {
        const struct conditional *row = &conditionals[i];
        struct scmp_arg_cmp condition = masked(row->argument, row->mask, row->value);
        add_rule(filter, SCMP_ACT_ERRNO(row->error), row->name, 1, &condition);
    }
    if (variant & VARIANT_NESTS)
        return;
    for (size_t i = 0; i < COUNT_OF(for_nesting); i++)
        add_rule(filter, SCMP_ACT_ERRNO(EPERM), for_nesting[i], 0, NULL);
    refuse_namespace(filter, CLONE_NEWUSER, variant);
}

static void trap_on_bit(scmp_filter_ctx filter, const struct trap *trap, char letter, uint32_t bit)
{
    struct scmp_arg_cmp condition =
        masked((unsigned)(strchr(trap->layout, letter) - trap->layout), bit, bit);
    add_rule(filter, SCMP_ACT_NOTIFY, trap->name, 1, &condition);
}

/* Only a call that sets a signal's action, or that starts to trace, matters to the tracer. It also
 * ignores SIGINT, whose action bash sets three times for each command. */
static void add_tracer_trap(scmp_filter_ctx filter, const struct trap *trap)
{
    static const uint32_t attaching[] = {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE};
    if (trap->operation == OP_SIGACTION) {
        struct scmp_arg_cmp tests[] = {SCMP_A0(SCMP_CMP_NE, SIGINT), SCMP_A1(SCMP_CMP_NE, 0)};
        add_rule(filter, SCMP_ACT_NOTIFY, trap->name, COUNT_OF(tests), tests);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(attaching); i++) {
        struct scmp_arg_cmp condition = masked(0, LOW_HALF, attaching[i]);
        add_rule(filter, SCMP_ACT_NOTIFY, trap->name, 1, &condition);
    }
}

static void add_trap(scmp_filter_ctx filter, const struct trap *trap, unsigned variant)
{
    static const uint32_t writing[] = {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC};
    bool reads = (variant & VARIANT_TRAPS) == TRAPS_READS_TOO;
    if (trap->operation == OP_SIGACTION || trap->operation == OP_PTRACE) {
        /* The tracer works on x86 alone: see launcher/init/broker/interrupted_call.c. */
        if (seccomp_arch_exist(filter, SCMP_ARCH_X86_64) == 0)
            add_tracer_trap(filter, trap);
        return;
    }
    if (trap->operation == OP_USER_NAMESPACE)
        trap_on_bit(filter, trap, 'f', CLONE_NEWUSER);
    else if (trap->operation == OP_ACCESS)
        trap_on_bit(filter, trap, 'v', W_OK);
    else if (trap->operation == OP_OPEN && !trap->flags && !reads)
        for (size_t i = 0; i < COUNT_OF(writing); i++)
            trap_on_bit(filter, trap, 'f', writing[i]);
    else
        add_rule(filter, SCMP_ACT_NOTIFY, trap->name, 0, NULL);
}

/* The broker can't read the memory of a caller that is not dumpable, so PR_SET_DUMPABLE 0 succeeds
 * and does nothing. It would only hide the process from others in the same sandbox. */
static void add_traps(scmp_filter_ctx filter, unsigned variant)
{
    struct scmp_arg_cmp undumpable[] = {masked(0, LOW_HALF, PR_SET_DUMPABLE),
                                        masked(1, LOW_HALF, 0)};
    add_rule(filter, SCMP_ACT_ERRNO(0), "prctl", COUNT_OF(undumpable), undumpable);
    for (size_t i = 0; i < syscall_table_size; i++)
        if (!syscall_table[i].number && is_trapped(&syscall_table[i], variant))
            add_trap(filter, &syscall_table[i], variant);
}

/* libseccomp accepts only calls that it knows by name, so newer ones get hand-written BPF. */
static void print_prologue(unsigned variant)
{
    print_instruction(
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    print_instruction((struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~X32_BIT));
    print_range(FIRST_UNKNOWN, FIRST_OF_X32, SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < syscall_table_size; i++)
        if (syscall_table[i].number && is_trapped(&syscall_table[i], variant))
            print_range(syscall_table[i].number, syscall_table[i].number + 1, SCMP_ACT_NOTIFY);
}

static scmp_filter_ctx new_filter(const struct abis *abis)
{
    return start_filter(abis->items, abis->count, SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(ENOSYS));
}

static void print_variant(const struct abis *abis, unsigned variant)
{
    scmp_filter_ctx filter = new_filter(abis);
    add_refusals(filter, variant);
    if ((variant & VARIANT_TRAPS) != TRAPS_NOTHING)
        add_traps(filter, variant);
    printf("static const struct sock_filter filter_%u[] = {\n", variant);
    print_prologue(variant);
    finish_filter(filter);
}

/* There is no tracer without a listener. */
static bool is_used(unsigned variant)
{
    return (variant & VARIANT_TRAPS) != TRAPS_NOTHING || !(variant & VARIANT_TRACED);
}

static void print_variants(const struct abis *abis)
{
    for (unsigned variant = 0; variant < VARIANT_COUNT; variant++)
        if (is_used(variant))
            print_variant(abis, variant);
    printf("static const struct sock_fprog variants[VARIANT_COUNT] = {\n");
    for (unsigned variant = 0; variant < VARIANT_COUNT; variant++)
        if (is_used(variant))
            printf("    [%u] = PROGRAM(filter_%u),\n", variant, variant);
    printf("};\n\n");
}

/* A second filter, to go on top of a variant that nests. */
static void print_cgroup_filter(const struct abis *abis)
{
    scmp_filter_ctx filter = new_filter(abis);
    refuse_namespace(filter, CLONE_NEWCGROUP, TRAPS_NOTHING);
    printf("static const struct sock_filter no_cgroup_namespace[] = {\n");
    finish_filter(filter);
}

/* On i386, libseccomp traps bind and listen both under socketcall and under their own numbers, but
 * gives a number for neither. Taken for listen, each is reported and goes on to the kernel. */
static void print_i386_socket_calls(size_t listen_row)
{
    static const int numbers[] = {102, 361, 363};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        printf("    {%#x, %d, %zu},\n", SCMP_ARCH_X86, numbers[i], listen_row);
}

/* x32's calls arrive as x86-64's, with a bit set in the number. */
static void print_numbers(uint32_t abi)
{
    bool x32 = abi == SCMP_ARCH_X32;
    for (size_t i = 0; i < syscall_table_size; i++) {
        int number = syscall_table[i].number
                         ? (int)(syscall_table[i].number | (x32 ? X32_BIT : 0))
                         : seccomp_syscall_resolve_name_arch(abi, syscall_table[i].name);
        if (abi == SCMP_ARCH_X86 && syscall_table[i].operation == OP_LISTEN)
            print_i386_socket_calls(i);
        else if (number >= 0)
            printf("    {%#x, %d, %zu},\n", x32 ? SCMP_ARCH_X86_64 : abi, number, i);
    }
}

int main(int count, char **arguments)
{
    struct abis abis = {{choose_architecture(count > 1 ? arguments[1] : NULL)}, 1};
    for (size_t i = 0; i < COUNT_OF(compat_abis); i++)
        if (compat_abis[i][0] == abis.items[0])
            abis.items[abis.count++] = compat_abis[i][1];
    print_variants(&abis);
    print_cgroup_filter(&abis);
    printf("static const struct trap_number trap_numbers[] = {\n");
    for (size_t i = 0; i < abis.count; i++)
        print_numbers(abis.items[i]);
    printf("};\n");
    return fflush(stdout) != 0;
}
