#include "launcher/init/broker/interrupted_call.h"

#ifdef __x86_64__

#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/broker/filter.h"
#include "launcher/init/broker/seccomp_notify.h"
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>
#include <sys/vfs.h>

static struct seccomp_data call_in_registers(const struct user_regs_struct *r, uint32_t abi)
{
    struct seccomp_data wide = {(int)r->orig_rax, abi,
                                .args = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
    struct seccomp_data narrow = {(int)r->orig_rax, abi,
                                  .args = {r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp}};
    return abi == AUDIT_ARCH_I386 ? narrow : wide;
}

/* Such an open waits outside the sandbox too, and programs rely on a signal to end it. */
static bool opens_named_pipe(const struct notification *call)
{
    char text[PATH_MAX];
    struct stat status;
    struct statfs system;
    uint64_t flags = (unsigned)call->flags;
    if (call->trap->operation > OP_OPEN_HOW ||
        (call->trap->operation == OP_OPEN_HOW &&
         notify_read(call, call->values[0], &flags, sizeof flags) != 0) ||
        flags & (O_NONBLOCK | O_RDWR | O_PATH) ||
        notify_read_text(call, call->names[0].address, text, sizeof text) != 0)
        return false;
    AUTO_FD int folder = notify_reopen_descriptor(call, call->names[0].folder);
    AUTO_FD int file = openat(folder, text, O_PATH | O_CLOEXEC);
    return file >= 0 && fstat(file, &status) == 0 && S_ISFIFO(status.st_mode) &&
           fstatfs(file, &system) == 0 && system.f_type != PIPEFS_MAGIC;
}

void interrupted_call_restart(pid_t thread)
{
    struct user_regs_struct registers;
    struct __ptrace_syscall_info info;
    struct notification call = {.thread = thread};
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0 ||
        (int)registers.rax != -NOTIFY_RESTART ||
        ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) <= 0)
        return;
    struct seccomp_data data = call_in_registers(&registers, info.arch);
    call.trap = filter_trap(data.arch, (uint32_t)data.nr);
    if (!call.trap)
        return;
    notify_decode(&call, &data);
    if (opens_named_pipe(&call))
        return;
    registers.rax = (unsigned long long)-NOTIFY_RESTART_ALWAYS;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}

#else

/* AArch64's kernel keeps the result to itself during the stop, so nothing is traced there. */
void interrupted_call_restart(pid_t thread)
{
    (void)thread;
}

#endif
