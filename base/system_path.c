#include "base/system_path.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const stores[] = {"/nix/store", "/nix/var/nix/profiles", "/gnu/store",
                                     "/var/guix/profiles", NULL};
static const char *const operating_system[] = {
    "/usr", "/bin",         "/sbin",    "/lib",          "/lib64",           "/etc",
    "/dev", "/private/etc", "/var/log", "/run/wrappers", "/private/var/log", "/run/current-system",
    NULL};

/* Whether the path lies in one of the folders, or is a parent directory of one. */
static bool is_along(const char *path, const char *const *folders)
{
    for (; *folders; folders++)
        if (path_within(path, *folders) || path_within(*folders, path))
            return true;
    return false;
}

static bool is_replaceable(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno != ENOENT;
    if (S_ISLNK(status.st_mode))
        return false; /* its folder decides */
    if (status.st_mode & S_IWOTH)
        return true;
    if (is_along(path, stores) || (geteuid() == 0 && is_along(path, operating_system)))
        return false;
    return status.st_uid == geteuid() || access(path, W_OK) == 0;
}

/* `path` has no symlink but in its last component. */
static bool is_fixed_up_to_root(const char *path)
{
    char part[PATH_MAX];
    text_copy(part, sizeof part, path);
    do {
        if (is_replaceable(part))
            return false;
    } while (path_up(part));
    return true;
}

static bool visit_symlink(void *fixed, const struct path_link *link)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s", (int)link->length, link->spelling);
    *(bool *)fixed &= is_fixed_up_to_root(path);
    return true;
}

bool system_path(const char *path, char real[PATH_MAX])
{
    bool fixed = true;
    if (path[0] != '/')
        return false;
    int code = path_resolve(
        path, &(struct path_resolver){.visit = visit_symlink, .context = &fixed}, real);
    return (!code || code == ENOENT) && fixed && is_fixed_up_to_root(real);
}

bool system_path_of_program(const char *path, const char *home, char real[PATH_MAX])
{
    static const char *const profiles[] = {".nix-profile", ".local/state/nix/profile",
                                           ".guix-profile", ".guix-home/profile"};
    char profile[PATH_MAX], target[PATH_MAX];
    for (size_t i = 0; *home && i < COUNT_OF(profiles); i++)
        if (path_join(profile, home, profiles[i]) && path_within(path, profile))
            return realpath(path, target) && is_along(target, stores) && system_path(target, real);
    return system_path(path, real);
}

bool system_path_find_program(const char *folders, const char *name, const char *home,
                              char real[PATH_MAX])
{
    char path[PATH_MAX];
    while (path_list_next_absolute(&folders, name, path))
        if (access(path, X_OK) == 0 && system_path_of_program(path, home, real))
            return true;
    return false;
}

bool system_path_check_variable(const char *name, struct error *error)
{
    const char *value = getenv(name), *rest = value;
    char path[PATH_MAX], real[PATH_MAX];
    if (!value || !*value || text_equal(value, "/dev/null"))
        return true;
    bool fixed = strlen(value) < PATH_MAX - 1;
    while (fixed && path_list_next(&rest, "", path))
        fixed = system_path(path, real);
    return fixed || fail(error,
                         "%s is %s, where a sandboxed command could plant code for picket to load\n"
                         "Start picket without it: env -u %s picket ...",
                         name, value, name);
}
