#include "policy/load/discover.h"

#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <unistd.h>

#ifdef __APPLE__
#define HAS_APPLICATION_SUPPORT true
#else
#define HAS_APPLICATION_SUPPORT false
#endif

bool discover_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool exists_in(const char *folder, const char *name, char path[PATH_MAX])
{
    return *folder && path_join(path, folder, name) && discover_exists(path);
}

bool discover_in(const char *folder, char path[PATH_MAX])
{
    return exists_in(folder, POLICY_NAME, path) || exists_in(folder, POLICY_OTHER_NAME, path);
}

bool discover_project(const char *start, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, start);
    while (!discover_in(folder, path))
        if (!path_up(folder))
            return false;
    return true;
}

/* A folder that can't be searched may hold a policy. It counts as found, so that reading it reports
 * the error. */
static bool is_unsearchable(const char *folder, char path[PATH_MAX])
{
    return discover_exists(folder) && path_join(path, folder, POLICY_NAME) &&
           !discover_exists(path) && errno == EACCES;
}

static bool discover_under(const char *base, const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    return *base && path_join(folder, base, name) &&
           (discover_in(folder, path) || is_unsearchable(folder, path));
}

bool discover_user(const struct context *context, char path[PATH_MAX])
{
    return discover_under(context->config_home, "fence", path) ||
           (HAS_APPLICATION_SUPPORT &&
            discover_under(context->home, "Library/Application Support/fence", path)) ||
           exists_in(context->home, "." POLICY_NAME, path) ||
           exists_in(context->home, "." POLICY_OTHER_NAME, path);
}

static bool has_foreign_owner(const struct stat *status)
{
    return status->st_uid != geteuid() && status->st_uid != 0;
}

bool discover_check_owner(const char *path, const struct stat *file, struct error *error)
{
    char folder[PATH_MAX];
    struct stat link, parent;
    text_copy(folder, sizeof folder, path);
    path_up(folder);
    if (lstat(path, &link) != 0 || stat(folder, &parent) != 0)
        return fail_errno(error, "can't read %s", path);
    const struct stat *suspect = has_foreign_owner(&link) ? &link : file;
    if (!has_foreign_owner(suspect) || !(parent.st_mode & S_IWOTH))
        return true;
    return fail(error,
                "refusing the policy %s: it is owned by another user (uid %lu), in a folder that "
                "anyone can write to; delete it, or choose a policy with --settings",
                path, (unsigned long)suspect->st_uid);
}
