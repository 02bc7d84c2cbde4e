#include "proxy/service/platform.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "base/linux/landlock.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

bool platform_spreads_connections(void)
{
    return true;
}

unsigned platform_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (unsigned)CPU_COUNT(&set) : 1;
}

bool platform_become(uid_t user, gid_t group, struct error *error)
{
    if (user != geteuid() && (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) != 0 || setgroups(0, NULL) != 0 ||
                              setgid(group) != 0 || setuid(user) != 0))
        return fail_errno(error, "can't change the user");
    return capabilities_drop(1U << CAP_DAC_READ_SEARCH) ||
           fail_errno(error, "can't drop privileges");
}

static bool let_read(int ruleset, const char *path)
{
    AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
    return fd < 0 ||
           landlock_allow(ruleset, fd, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
}

/* The resolver's files are replaced rather than rewritten, so the rule goes on their folders. */
static bool let_read_beside(int ruleset, const char *file)
{
    char path[PATH_MAX];
    return !realpath(file, path) || !path_up(path) || let_read(ruleset, path);
}

/* OpenSSL reads CA certificates from a folder on demand. Those in /etc/ssl are symlinks into the
 * folders named here. */
static bool let_read_authorities(int ruleset)
{
    const char *own = getenv("SSL_CERT_DIR");
    char folder[PATH_MAX];
    while (path_list_next(&own, "", folder))
        if (!text_equal(folder, ".") && !let_read(ruleset, folder))
            return false;
    return let_read(ruleset, "/usr/share/ca-certificates") &&
           let_read(ruleset, "/usr/local/share/ca-certificates");
}

/* Uses the rights of Landlock ABI 1. That can't deny truncation, so the seccomp filter does. */
static bool limit_files(void)
{
    const uint64_t rights = ((uint64_t)LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
    AUTO_FD int ruleset = landlock_create(rights, 0);
    return ruleset >= 0 && let_read(ruleset, "/etc") && let_read(ruleset, "/proc/self") &&
           let_read_beside(ruleset, "/etc/resolv.conf") && let_read_beside(ruleset, "/etc/hosts") &&
           let_read_authorities(ruleset) && landlock_restrict(ruleset);
}

static const char *const refused_calls[] = {
    "execve",
    "execveat",
    "fork",
    "vfork",
    "kill",
    "pidfd_open",
    "process_vm_readv",
    "process_vm_writev",
    "unshare",
    "setns",
    "mount",
    "chroot",
    "bpf",
    "perf_event_open",
    "userfaultfd",
    "io_uring_setup",
    "keyctl",
    "add_key",
    "request_key",
    "truncate",
    "chmod",
    "fchmod",
    "fchmodat",
    "fchmodat2",
    "chown",
    "lchown",
    "fchown",
    "fchownat",
    "setxattr",
    "lsetxattr",
    "fsetxattr",
    "utimensat",
    "openat2",
};

/* Calls that are refused if an argument, masked, has a value. */
static const struct {
    int call;
    struct scmp_arg_cmp test;
} refused_uses[] = {
    {SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, CLONE_VM, 0}},
    {SCMP_SYS(socket), {0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_UNIX}},
    {SCMP_SYS(open), {1, SCMP_CMP_MASKED_EQ, O_TRUNC, O_TRUNC}},
    {SCMP_SYS(openat), {2, SCMP_CMP_MASKED_EQ, O_TRUNC, O_TRUNC}},
};

/* seccomp can't inspect the arguments of clone3. On ENOSYS, libc falls back to clone. */
static int add_conditions(scmp_filter_ctx filter)
{
    int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; !result && i < COUNT_OF(refused_uses); i++)
        result = seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), refused_uses[i].call, 1,
                                        &refused_uses[i].test);
    return result;
}

static bool limit_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter ? add_conditions(filter) : -ENOMEM;
    for (size_t i = 0; !result && i < COUNT_OF(refused_calls); i++) {
        int call = seccomp_syscall_resolve_name(refused_calls[i]);
        if (call != __NR_SCMP_ERROR)
            result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 0);
    }
    if (!result)
        result = seccomp_load(filter);
    seccomp_release(filter);
    errno = -result;
    return !result;
}

bool platform_confine(const struct sink *sink, struct error *error)
{
    if (!capabilities_drop(0))
        return fail_errno(error, "can't drop privileges");
    if (!limit_files() &&
        !sink_fallback(sink, error, "workers can use any file that their user can (Landlock: %s)",
                       strerror(errno)))
        return false;
    return limit_calls() ||
           sink_fallback(sink, error, "workers can make any system call (seccomp: %s)",
                         strerror(errno));
}
