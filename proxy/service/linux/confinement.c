#include "proxy/service/linux/confinement.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "base/linux/landlock.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker_filter.inc"

static bool let_read(int ruleset, const char *path)
{
    AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
    return fd < 0 ||
           landlock_allow(ruleset, fd, LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
}

static bool let_read_each(int ruleset, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!let_read(ruleset, paths[i]))
            return false;
    return true;
}

/* Network managers replace their files rather than rewrite them, so the rules go on their folders.
 * A symlink that leads anywhere else opens only its target: that folder may be the user's home. */
static bool let_read_resolver(int ruleset)
{
    static const char *const paths[] = {
        "/etc/resolv.conf", "/etc/hosts",   "/run/systemd/resolve", "/run/NetworkManager",
        "/run/resolvconf",  "/run/connman", "/run/netconfig"};
    return let_read_each(ruleset, paths, COUNT_OF(paths));
}

/* OpenSSL reads CA certificates from a folder on demand. Those in /etc/ssl are symlinks into the
 * folders named here. */
static bool let_read_authorities(int ruleset)
{
    const char *own = getenv("SSL_CERT_DIR"), *bundle = getenv("SSL_CERT_FILE");
    char folder[PATH_MAX];
    while (path_list_next(&own, "", folder))
        if (!text_equal(folder, ".") && !let_read(ruleset, folder))
            return false;
    return (!bundle || let_read(ruleset, bundle)) &&
           let_read(ruleset, "/usr/share/ca-certificates") &&
           let_read(ruleset, "/usr/local/share/ca-certificates");
}

/* OpenSSL is loaded on first use, which a client can bring about. */
static bool let_read_libraries(int ruleset)
{
    static const char *const folders[] = {"/usr/lib", "/usr/lib64", "/lib",
                                          "/lib64",   "/nix/store", "/gnu/store"};
    return let_read_each(ruleset, folders, COUNT_OF(folders));
}

/* Uses the rights of Landlock ABI 1. That can't deny truncation, so the seccomp filter does. */
static bool limit_files(void)
{
    const uint64_t rights = ((uint64_t)LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
    AUTO_FD int ruleset = landlock_create(rights, 0);
    return ruleset >= 0 && let_read(ruleset, "/etc") && let_read(ruleset, "/proc/self") &&
           let_read_resolver(ruleset) && let_read_authorities(ruleset) &&
           let_read_libraries(ruleset) && landlock_restrict(ruleset);
}

static bool limit_calls(void)
{
    const struct sock_fprog program = {COUNT_OF(worker_filter),
                                       (struct sock_filter *)worker_filter};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

/* The kernel ignores the limit if it pipes core dumps to a program. A process that is not dumpable
 * is also closed to the user's other processes, through ptrace and /proc. */
bool confinement_forbid_dumps(void)
{
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 &&
           prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0;
}

bool confinement_enter(const char *who, const struct sink *sink, struct error *error)
{
    if (!capabilities_drop(0) || !confinement_forbid_dumps())
        return fail_errno(error, "can't drop privileges");
    if (!limit_files() &&
        !sink_fallback(sink, error, "%s can use any file that the user can read (Landlock: %s)",
                       who, strerror(errno)))
        return false;
    return limit_calls() || sink_fallback(sink, error, "%s can make any system call (seccomp: %s)",
                                          who, strerror(errno));
}

/* With no descriptor to be had, Landlock would add nothing. */
bool confinement_enter_sealed(struct error *error)
{
    return (capabilities_drop(0) && confinement_forbid_dumps() &&
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0 && limit_calls()) ||
           fail_errno(error, "can't confine a process of picket's");
}
