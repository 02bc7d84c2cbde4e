#include "launcher/features.h"

#include "base/linux/landlock.h"
#include "launcher/doctor.h"
#include "launcher/linux/bubblewrap.h"
#include "launcher/linux/cgroup.h"
#include "launcher/linux/kernel.h"
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char features_platform[] = "linux";

static bool try_bubblewrap(void *bubblewrap, struct error *found)
{
    AUTO_BUFFER struct buffer version = {0};
    struct context context;
    if (!context_init(&context, NULL, NULL, found) ||
        !bubblewrap_find(&context, NULL, bubblewrap, found) ||
        !bubblewrap_run(bubblewrap, (const char *[]){"--version", NULL}, &version, found))
        return false;
    const char *text = buffer_text(&version);
    error_set(found, "%.*s, %s", (int)strcspn(text, "\n"), text, (char *)bubblewrap);
    return true;
}

static bool try_namespaces(const char *bubblewrap, const char *first, const char *second,
                           const char *third, struct error *found)
{
    AUTO_BUFFER struct buffer output = {0};
    AUTO_STRVEC struct strvec words = {0};
    strvec_add_each(&words, "--unshare-user", "--ro-bind", "/", "/", first, second, third);
    strvec_add_each(&words, "/bin/sh", "-c", ":");
    return words.failed
               ? fail_memory(found)
               : bubblewrap_run(bubblewrap, (const char *const *)words.items, &output, found);
}

static bool try_user_namespace(void *bubblewrap, struct error *found)
{
    return try_namespaces(bubblewrap, NULL, NULL, NULL, found);
}

static bool try_proc(void *bubblewrap, struct error *found)
{
    return try_namespaces(bubblewrap, "--unshare-pid", "--proc", "/proc", found);
}

static bool try_network(void *bubblewrap, struct error *found)
{
    return try_namespaces(bubblewrap, "--unshare-net", NULL, NULL, found);
}

/* In a child, because an outer filter may kill the process that tries. */
static bool try_seccomp(bool with_listener, struct error *found)
{
    int status = -1;
    pid_t pid = fork();
    if (pid == 0)
        _exit(kernel_try_filter(with_listener));
    if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid)
        errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    if (status != 0 && with_listener && kernel_is_behind_sandbox())
        return fail(found, KERNEL_LISTENER_TAKEN);
    if (errno == EBUSY)
        return fail(found, "another program holds the one listener, as WSL's mirrored networking "
                           "and some containers do");
    return status == 0 || fail_errno(found, "the kernel refuses it");
}

static bool try_filter(void *bubblewrap, struct error *found)
{
    (void)bubblewrap;
    return try_seccomp(false, found);
}

static bool try_listener(void *bubblewrap, struct error *found)
{
    (void)bubblewrap;
    return try_seccomp(true, found);
}

static bool try_landlock_version(int least, struct error *found)
{
    int version = landlock_abi();
    if (version <= 0)
        return kernel_is_behind_sandbox() ? fail(found, KERNEL_LANDLOCK_WITHHELD)
                                          : fail_errno(found, "the kernel doesn't offer it");
    error_set(found, "ABI %d%s", version, version < least ? ", which is too old" : "");
    return version >= least;
}

static bool try_landlock(void *bubblewrap, struct error *found)
{
    (void)bubblewrap;
    return try_landlock_version(LANDLOCK_ABI_WITH_REFER, found);
}

static bool try_landlock_sockets(void *bubblewrap, struct error *found)
{
    (void)bubblewrap;
    return try_landlock_version(LANDLOCK_ABI_WITH_SOCKETS, found);
}

static bool try_cgroup(void *bubblewrap, struct error *found)
{
    const struct policy_limits limits = {.memory.value = 1 << 30, .processes.value = 100};
    char parent[PATH_MAX];
    struct cgroup cgroup;
    (void)bubblewrap;
    if (!cgroup_available(&limits, parent))
        return fail(found, "none with the memory and pids controllers is yours");
    if (!cgroup_create(&cgroup, parent, &limits, found))
        return false;
    cgroup_remove(&cgroup);
    error_set(found, "%s", parent);
    return true;
}

static const struct doctor_step steps[] = {
    {"bubblewrap", "every run", try_bubblewrap, true},
    {"User namespace", "every run", try_user_namespace, true, true},
    {"Fresh /proc", "every run", try_proc, true, true},
    {"Network namespace", "every run", try_network, true, true},
    {"Seccomp filter", "every run", try_filter, true, false,
     "picket needs a kernel with CONFIG_SECCOMP_FILTER."},
    {"Seccomp listener", "write and command rules", try_listener, false, false,
     "Without it, write rules protect only what exists at the start, and command rules mask whole\n"
     "programs. On WSL, set networkingMode=nat in .wslconfig."},
    {"Landlock", "write rules", try_landlock, false, false,
     "Without it, write rules still hold, but the host's named pipes and a file given as standard\n"
     "input can be written, allowExecute folders can be listed, and the proxy can read your "
     "files.\n"
     "It needs Linux 5.19, and \"landlock\" in the kernel's lsm= list. Before Linux 5.19, write\n"
     "rules also protect only what exists at the start."},
    {"Landlock sockets", "closing host Unix sockets", try_landlock_sockets, false, false,
     "Without it, picket hides the host's sockets that exist at the start. It needs a newer "
     "kernel."},
    {"Delegated cgroup", "total memory limits", try_cgroup, false, false,
     "Without one, limits.memory applies to each process separately. Under systemd, start picket "
     "with:\n"
     "systemd-run --user --scope picket ..."},
};

bool features_describe(struct buffer *out)
{
    char bubblewrap[PATH_MAX];
    return doctor_run("Linux", steps, COUNT_OF(steps), bubblewrap, out);
}
