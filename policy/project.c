#include "policy/project.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/fs/fs_git.h"
#include "policy/load/discover.h"
#include "policy/sensitive.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool is_global_folder(const struct context *context, const char *folder)
{
    char home[PATH_MAX], user_config[PATH_MAX], resolved[PATH_MAX] = "";
    sensitive_home(context, home);
    if (context->config_home[0] && path_join(user_config, context->config_home, "fence"))
        path_resolve(user_config, NULL, resolved);
    return text_equal(folder, "/") || text_equal(folder, resolved) ||
           (*home && path_within(home, folder));
}

bool project_folder(const struct context *context, char folder[PATH_MAX], struct error *error)
{
    struct fs_repository repository;
    fs_repository_find(context->cwd, &repository);
    bool at_root = repository.root[0] && !is_global_folder(context, repository.root);
    text_copy(folder, PATH_MAX, at_root ? repository.root : context->cwd);
    return !is_global_folder(context, folder) ||
           fail(error,
                "a policy in %s would govern more than one project; change to a project's "
                "folder first",
                folder);
}

void project_root(const struct context *context, char project[PATH_MAX])
{
    struct error ignored;
    if (discover_project(context->cwd, project) && !project_is_global(context, project))
        path_up(project);
    else if (!project_folder(context, project, &ignored))
        text_copy(project, PATH_MAX, context->cwd);
}

bool project_is_global(const struct context *context, const char *path)
{
    char resolved[PATH_MAX], user[PATH_MAX];
    struct stat file, user_config;
    if (discover_user(context, user) && stat(user, &user_config) == 0 && stat(path, &file) == 0 &&
        file.st_ino == user_config.st_ino && file.st_dev == user_config.st_dev)
        return true;
    const char *name = path_base(path);
    path_resolve(path, &(struct path_resolver){.keep_last = true}, resolved);
    return (text_equal(name, POLICY_NAME) || text_equal(name, POLICY_OTHER_NAME)) &&
           path_up(resolved) && is_global_folder(context, resolved);
}

bool project_check_link(const char *path, struct error *error)
{
    char folder[PATH_MAX], target[PATH_MAX];
    path_resolve(path, &(struct path_resolver){.keep_last = true}, folder);
    path_resolve(path, NULL, target);
    path_up(folder);
    return path_within(target, folder) || fail(error,
                                               "%s is a symlink out of the project, to %s; if you "
                                               "mean to change that file, name it",
                                               path, target);
}

/* A sandbox may have left a symlink under the backup's name, so that is never followed. */
static bool back_up(const char *path, mode_t mode, struct error *error)
{
    AUTO_BUFFER struct buffer old = {0};
    char backup[PATH_MAX];
    if (!text_format(backup, sizeof backup, "%s" BACKUP_SUFFIX, path))
        return fail(error, "the path of %s is too long for a backup", path);
    return file_read(path, JSONC_MAX_BYTES, &old, error) &&
           file_replace_name(backup, old.data, old.size, mode, error);
}

bool project_save(const char *path, const struct buffer *bytes, struct error *error)
{
    char target[PATH_MAX];
    struct stat old;
    path_resolve(path, NULL, target);
    if (bytes->failed)
        return fail_memory(error);
    if (stat(path, &old) == 0 && S_ISREG(old.st_mode) &&
        !back_up(target, old.st_mode & 0666, error))
        return false;
    return file_replace(path, bytes->data, bytes->size, 0666, error);
}
