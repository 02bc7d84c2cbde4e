/* The host's Unix sockets. A read-only mount does not stop a connection to one. Landlock does, from
 * ABI 9. Before that, the sandbox gets a /run of its own, and each other socket that can be found
 * is hidden. */
#include "launcher/linux/confine_steps.h"

#include "base/linux/landlock.h"
#include "base/text.h"
#include "launcher/linux/host_sockets.h"
#include "policy/fs/fs_set.h"
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_BUS "/run/dbus/system_bus_socket"

/* These resolve names for any client, which would carry data out of the sandbox's network. */
static const char *const resolver_sockets[] = {
    "/var/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/systemd/resolve/io.systemd.Resolve.Monitor",
    "/run/avahi-daemon/socket",
    SYSTEM_BUS,
};

/* Programs, drivers and disks that some systems keep under /run. */
static const char *const kept_in_run[] = {
    "/run/current-system", "/run/booted-system", "/run/opengl-driver", "/run/opengl-driver-32",
    "/run/wrappers",       "/run/media",         "/run/secrets",
};

static bool socket_is_named_exactly(const struct fs_rules *rules, const char *path)
{
    FS_EACH (rule, rules, FS_ALLOW_SOCKET, FS_ALLOW_SOCKET)
        if (!rule->glob.count && text_equal(rule->base, path))
            return true;
    return false;
}

static void hide_resolvers(struct confine *confine)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(resolver_sockets); i++) {
        if (!realpath(resolver_sockets[i], path))
            continue;
        bool kept_out = confine->flags & LOCKDOWN_LIMITS_SOCKETS &&
                        !fs_find(confine->rules, FS_ALLOW_SOCKET, path);
        bool wanted = text_equal(resolver_sockets[i], SYSTEM_BUS) &&
                      socket_is_named_exactly(confine->rules, path);
        if (!kept_out && !wanted)
            mounts_add(&confine->mounts, MOUNT_HIDE, path);
    }
}

static void make_run_private(struct confine *confine)
{
    struct stat status;
    if (lstat("/run", &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    confine->private_run = true;
    mounts_add(&confine->mounts, MOUNT_EMPTY, "/run");
    for (size_t i = 0; i < COUNT_OF(kept_in_run); i++)
        if (lstat(kept_in_run[i], &status) == 0)
            mounts_add(&confine->mounts, S_ISLNK(status.st_mode) ? MOUNT_LINK : MOUNT_BY_RULES,
                       kept_in_run[i]);
}

/* A bridge file that the host lacks can't be mounted in the host's read-only /run. */
static bool bridge_needs_own_run(const struct confine *confine)
{
    for (size_t i = 0; i < confine->options.file_count; i++) {
        const char *path = confine->options.files[i].path;
        if (text_starts(path, "/run/") && access(path, F_OK) != 0)
            return true;
    }
    return false;
}

/* Even with every socket allowed, those in the host's /tmp must be mounted into the private one. */
static bool show_all_sockets(struct confine *confine, const struct strvec *paths,
                             struct error *error)
{
    struct fs_rule model = fs_implied(FS_SHOW, FS_RANK_NAME, "network.allowAllUnixSockets", NULL);
    for (size_t i = 0; i < paths->count; i++) {
        model.effect = FS_SHOW;
        if (fs_is_sandbox_private(confine->rules, paths->items[i]) &&
            !fs_set_add(confine->rules, &model, paths->items[i], (struct fs_glob){0}, error))
            return false;
        model.effect = FS_ALLOW_SOCKET;
        if (!fs_set_add(confine->rules, &model, paths->items[i], (struct fs_glob){0}, error))
            return false;
    }
    return fs_set_sort(confine->rules, error);
}

/* The host's clients and the next run look for the socket at the same path, so it must not be
 * replaced, nor its parent folders moved. */
static bool pin_socket(struct confine *confine, const char *path, struct error *error)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, "protected", "host's socket");
    return fs_is_sandbox_private(confine->rules, path) ||
           !fs_find(confine->rules, FS_ALLOW_WRITE, path) ||
           (fs_set_add(confine->rules, &model, path, (struct fs_glob){0}, error) &&
            fs_set_sort(confine->rules, error));
}

static bool close_unlisted_sockets(struct confine *confine, const struct host_sockets *sockets,
                                   struct error *error)
{
    for (size_t i = 0; i < sockets->paths.count; i++) {
        const char *path = sockets->paths.items[i];
        if (fs_find(confine->rules, FS_ALLOW_SOCKET, path))
            continue;
        if (!(confine->flags & LOCKDOWN_LIMITS_SOCKETS))
            mounts_add(&confine->mounts, MOUNT_HIDE, path);
        if (!pin_socket(confine, path, error))
            return false;
    }
    if (!sockets->abstract || confine->options.own_network ||
        confine->flags & LOCKDOWN_LIMITS_ABSTRACT_SOCKETS)
        return true;
    return sink_fallback(confine->sink, error,
                         "the host's abstract Unix sockets can be reached: the sandbox shares the "
                         "host's network, and closing them takes the Landlock of Linux 6.12");
}

static bool handle_host_sockets(struct confine *confine, bool all, struct error *error)
{
    struct host_sockets sockets = {0};
    bool ok = host_sockets_find(&sockets, error) &&
              (all ? show_all_sockets(confine, &sockets.paths, error)
                   : close_unlisted_sockets(confine, &sockets, error));
    strvec_free(&sockets.paths);
    return ok;
}

bool confine_restrict_sockets(struct confine *confine, struct error *error)
{
    bool all = confine->ruleset->policy->network.allow_all_unix_sockets.on;
    unsigned abi = confine->kernel.landlock_abi;
    if (!all && abi >= LANDLOCK_ABI_WITH_SOCKETS && !confine->chosen.nests)
        confine->flags |= LOCKDOWN_LIMITS_SOCKETS;
    if (!all && abi >= LANDLOCK_ABI_WITH_SCOPES)
        confine->flags |= LOCKDOWN_LIMITS_ABSTRACT_SOCKETS;
    bool by_landlock = confine->flags & LOCKDOWN_LIMITS_SOCKETS;
    if (bridge_needs_own_run(confine) ||
        !(all || by_landlock || fs_find(confine->rules, FS_ALLOW_SOCKET, "/run")))
        make_run_private(confine);
    if (confine->options.own_network)
        hide_resolvers(confine);
    return (by_landlock && !confine->rules->share_tmp) || handle_host_sockets(confine, all, error);
}
