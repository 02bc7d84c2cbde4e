#include "launcher/linux/diagnosis.h"

#include "base/file.h"
#include "launcher/linux/kernel.h"
#include <string.h>

/* Text that a file of the kernel's holds if a cause applies. Without a path, it always applies. */
struct evidence {
    const char *path, *text;
    bool anywhere; /* rather than at the start of the file */
};

struct cause {
    const char *symptoms[4]; /* bubblewrap must have printed one of these, if there are any */
    struct evidence evidence;
    const char *name, *remedy;
};

static const struct cause nested = {
    .name = "picket can't start inside another sandbox of its own",
    .remedy = "Run the command directly: the outer policy still binds it."};

static const struct cause causes[] = {
    {{NULL},
     {"/proc/sys/kernel/osrelease", "-Microsoft\n", true},
     "WSL 1 has no user namespaces",
     "Convert the distribution to WSL 2, in PowerShell: wsl --set-version NAME 2"},
    {{"namespace"},
     {"/proc/sys/user/max_user_namespaces", "0\n"},
     "user namespaces are disabled (user.max_user_namespaces is 0)",
     "Enable them: sudo sysctl -w user.max_user_namespaces=15000\n"
     "To keep that, put the setting in a file in /etc/sysctl.d."},
    {{"namespace"},
     {"/proc/sys/kernel/unprivileged_userns_clone", "0"},
     "user namespaces are disabled for ordinary users (kernel.unprivileged_userns_clone is 0)",
     "Enable them: sudo sysctl -w kernel.unprivileged_userns_clone=1\n"
     "To keep that, put the setting in a file in /etc/sysctl.d."},
    {{"uid map", "RTM_NEW", "namespace", "make / slave"},
     {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"},
     "AppArmor restricts user namespaces, as on Ubuntu 24.04 and later",
     "Let bubblewrap use them. Put this in /etc/apparmor.d/bwrap:\n"
     "    abi <abi/4.0>,\n"
     "    profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }\n"
     "and load it: sudo apparmor_parser -r /etc/apparmor.d/bwrap"},
    {{"mount proc"},
     {NULL},
     "a fresh /proc can't be mounted, because parts of this one are masked, as in Docker",
     "Start the container with --security-opt systempaths=unconfined (Podman: --security-opt "
     "unmask=ALL; Kubernetes: procMount: Unmasked)."},
    {{"ENOSPC", "No space left"},
     {NULL},
     "the limit on namespaces or mounts has been reached",
     "End some sandboxes, or raise the limits that `sysctl user fs.mount-max` shows."},
    {{"namespace", "make / slave", "pivot_root"},
     {"/proc/self/status", "Seccomp:\t2", true},
     "a seccomp filter or security profile refuses user namespaces, as Docker's do",
     "Start the container with --security-opt seccomp=unconfined --security-opt "
     "apparmor=unconfined --security-opt systempaths=unconfined. In a systemd unit, remove "
     "RestrictNamespaces."},
    {{"namespace", "uid map"},
     {NULL},
     "the kernel refuses to make a user namespace",
     "picket needs a kernel with CONFIG_USER_NS, and can't run in a chroot."},
    {{"Unknown option"}, {NULL}, "this bubblewrap is too old", "Install bubblewrap 0.6 or later."},
    {{NULL}, {NULL}, "bubblewrap failed", "Run `picket doctor` to try each step of the set-up."},
};

static bool is_evident(const struct evidence *evidence)
{
    AUTO_BUFFER struct buffer contents = {0};
    struct error error;
    if (!file_read(evidence->path, 64 << 10, &contents, &error))
        return false;
    const char *found = strstr(buffer_text(&contents), evidence->text);
    return found && (evidence->anywhere || found == contents.data);
}

static bool cause_matches(const struct cause *cause, const char *stderr_text)
{
    bool seen = !cause->symptoms[0];
    for (size_t i = 0; i < COUNT_OF(cause->symptoms) && cause->symptoms[i]; i++)
        seen |= strstr(stderr_text, cause->symptoms[i]) != NULL;
    return seen && (!cause->evidence.path || is_evident(&cause->evidence));
}

void diagnosis_of_launch(const char *stderr_text, struct error *error)
{
    const struct cause *cause = kernel_is_behind_sandbox() ? &nested : causes;
    while (!cause_matches(cause, stderr_text))
        cause++;
    int length = (int)strcspn(stderr_text, "\n");
    error_set(error, "%s\n%s%.*s%s%s", cause->name, length ? "(" : "", length, stderr_text,
              length ? ")\n" : "", cause->remedy);
}
