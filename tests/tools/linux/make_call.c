/* make_call PID CALL [PATH]: has a process that is waiting in a system call make another one, as a
 * debugger would, and then lets it go on. Prints "done", the errno's text, or "refused N" if its
 * filter trapped call number N.
 * make_call PID descriptors: prints what it has open, which /proc hides if it is not dumpable.
 *
 * The tests use this on the processes of a sandbox that they started.
 * Exits with 77 where it can't work: other than on x86-64, or without the right to trace. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANT_WORK 77

#ifdef __x86_64__

#define SCRATCH_BELOW_STACK 2048
#define MOST_DESCRIPTORS 1024
#define SYSCALL_LENGTH 2
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* In the table, these stand for addresses in the process. */
enum {
    PATH = -1000,
    HOW_TO_WRITE
};

static const struct call {
    const char *name;
    long number, arguments[6];
} calls[] = {
    {"read-file", SYS_openat, {AT_FDCWD, PATH, O_RDONLY}},
    {"write-file", SYS_openat, {AT_FDCWD, PATH, O_WRONLY}},
    {"write-file2", SYS_openat2, {AT_FDCWD, PATH, HOW_TO_WRITE, sizeof(struct open_how)}},
    {"execve", SYS_execve, {PATH}},
    {"fork", SYS_clone, {SIGCHLD}},
    {"socket", SYS_socket, {AF_UNIX, SOCK_STREAM}},
    {"connect", SYS_connect, {-1}},
    {"kill", SYS_kill, {1, 0}},
    {"setns", SYS_setns, {-1}},
    {"map-data", SYS_mmap, {0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
    {"map-code", SYS_mmap, {0, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
};

struct scratch {
    struct open_how how;
    char path[1024];
};

static void require(long result, const char *what)
{
    if (result >= 0)
        return;
    perror(what);
    exit(1);
}

static void run_to_syscall_stop(pid_t pid, struct user_regs_struct *registers)
{
    int status;
    require(ptrace(PTRACE_SYSCALL, pid, 0L, 0L), "resume");
    require(waitpid(pid, &status, __WALL), "wait");
    require(WIFSTOPPED(status) && WSTOPSIG(status) == SYSCALL_STOP ? 0 : -1, "an unexpected stop");
    require(ptrace(PTRACE_GETREGS, pid, 0L, registers), "registers");
}

static void set_up_call(pid_t pid, struct user_regs_struct registers, const struct call *call,
                        const char *path)
{
    struct scratch scratch = {.how.flags = O_WRONLY};
    unsigned long long address = registers.rsp - SCRATCH_BELOW_STACK;
    unsigned long long *slots[] = {&registers.rdi, &registers.rsi, &registers.rdx,
                                   &registers.r10, &registers.r8,  &registers.r9};
    (void)snprintf(scratch.path, sizeof scratch.path, "%s", path);
    for (size_t at = 0; at < sizeof scratch; at += sizeof(long)) {
        long word;
        memcpy(&word, (char *)&scratch + at, sizeof word);
        require(ptrace(PTRACE_POKEDATA, pid, address + at, word), "memory");
    }
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        long value = call->arguments[i];
        *slots[i] = value == PATH           ? address + offsetof(struct scratch, path)
                    : value == HOW_TO_WRITE ? address
                                            : (unsigned long long)value;
    }
    registers.orig_rax = (unsigned long long)call->number;
    require(ptrace(PTRACE_SETREGS, pid, 0L, &registers), "registers");
}

static int has_pending_refusal(pid_t pid)
{
    siginfo_t pending;
    struct __ptrace_peeksiginfo_args first = {.nr = 1};
    return ptrace(PTRACE_PEEKSIGINFO, pid, &first, &pending) == 1 && pending.si_signo == SIGSYS;
}

static int print_descriptors(pid_t pid)
{
    long process = syscall(SYS_pidfd_open, pid, 0);
    require(process, "pidfd_open");
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        char link[64], target[1024];
        int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
        if (copy < 0 && errno == EBADF)
            continue;
        if (copy < 0)
            return errno == EPERM ? CANT_WORK : 1;
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", copy);
        ssize_t length = readlink(link, target, sizeof target);
        require(length, "readlink");
        printf("%.*s\n", (int)length, target);
        close(copy);
    }
    return 0;
}

int main(int count, char **arguments)
{
    const struct call *call = NULL;
    struct user_regs_struct waiting, after;
    if (count < 3)
        return 2;
    pid_t pid = (pid_t)strtol(arguments[1], NULL, 10);
    if (strcmp(arguments[2], "descriptors") == 0)
        return print_descriptors(pid);
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        call = strcmp(calls[i].name, arguments[2]) == 0 ? &calls[i] : call;
    if (!call)
        return 2;
    if (ptrace(PTRACE_SEIZE, pid, 0L, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return errno == EPERM ? CANT_WORK : 1;
    require(ptrace(PTRACE_INTERRUPT, pid, 0L, 0L), "interrupt");
    require(waitpid(pid, NULL, __WALL), "wait");
    /* The process starts its interrupted call again, and ours takes its place. */
    run_to_syscall_stop(pid, &waiting);
    set_up_call(pid, waiting, call, count > 3 ? arguments[3] : "");
    run_to_syscall_stop(pid, &after);
    long result = (long)after.rax;
    if (has_pending_refusal(pid))
        printf("refused %ld\n", call->number);
    else
        puts(result < 0 ? strerror((int)-result) : "done");
    waiting.rax = waiting.orig_rax;
    waiting.rip -= SYSCALL_LENGTH;
    require(ptrace(PTRACE_SETREGS, pid, 0L, &waiting), "registers");
    require(ptrace(PTRACE_DETACH, pid, 0L, 0L), "detach");
    return 0;
}

#else

int main(void)
{
    return CANT_WORK;
}

#endif
