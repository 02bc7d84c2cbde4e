#include "policy/fs/fs_git.h"

#include "base/file.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <string.h>
#include <sys/stat.h>

#define GIT_FILE_LIMIT ((size_t)1 << 20)

static bool lstat_in(const char *folder, const char *name, struct stat *status)
{
    char path[PATH_MAX];
    return path_join(path, folder, name) && lstat(path, status) == 0;
}

/* Resolves the path on the rest of a line, which may be quoted, against `folder`. */
static bool resolve_value(const char *folder, const char *value, char out[PATH_MAX])
{
    char path[PATH_MAX];
    value += strspn(value, " \t=\"");
    size_t length = strcspn(value, "\r\n");
    while (length && strchr(" \t\"", value[length - 1]))
        length--;
    return length && text_format(path, sizeof path, "%.*s", (int)length, value) &&
           path_join(path, folder, path) && path_resolve(path, NULL, out) == 0;
}

/* Finds the first line of a file that starts with `key`, and resolves the path that follows it. */
static bool read_path(const char *folder, const char *name, const char *key, char out[PATH_MAX])
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    char path[PATH_MAX];
    if (!path_join(path, folder, name) || !file_read(path, GIT_FILE_LIMIT, &text, &ignored))
        return false;
    for (const char *line = buffer_text(&text); *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        if (text_starts(line, key))
            return resolve_value(folder, line + strlen(key), out);
    }
    return false;
}

bool fs_git_is_checkout(const char *folder)
{
    struct stat status;
    return lstat_in(folder, ".git", &status);
}

bool fs_git_may_be_gitdir(const char *folder)
{
    struct stat status;
    return lstat_in(folder, "HEAD", &status) && !S_ISDIR(status.st_mode);
}

static bool is_repository(const char *folder)
{
    struct stat status;
    return lstat_in(folder, "HEAD", &status) && lstat_in(folder, "objects", &status) &&
           lstat_in(folder, "refs", &status);
}

/* A gitdir's claim to a main repository is trusted only if the gitdir lies in that repository's
 * `worktrees` folder. */
static bool worktree_links_back(const struct fs_repository *repository)
{
    char back[PATH_MAX], list[PATH_MAX];
    text_copy(list, sizeof list, repository->gitdir);
    return path_up(list) && text_equal(path_base(list), "worktrees") && path_up(list) &&
           text_equal(list, repository->common) && is_repository(repository->common) &&
           read_path(repository->gitdir, "gitdir", "", back) &&
           text_equal(path_base(back), ".git") && path_up(back) &&
           text_equal(back, repository->root);
}

static bool submodule_links_back(const struct fs_repository *repository)
{
    char back[PATH_MAX];
    return is_repository(repository->gitdir) &&
           (read_path(repository->gitdir, "config", "worktree ", back) ||
            read_path(repository->gitdir, "config.worktree", "worktree ", back)) &&
           text_equal(back, repository->root);
}

void fs_repository_find(const char *folder, struct fs_repository *repository)
{
    struct stat status;
    repository->gitdir[0] = repository->common[0] = '\0';
    repository->links_back = false;
    text_copy(repository->root, PATH_MAX, folder);
    while (!lstat_in(repository->root, ".git", &status)) {
        if (!path_up(repository->root)) {
            repository->root[0] = '\0';
            return;
        }
    }
    if (!S_ISREG(status.st_mode) ||
        !read_path(repository->root, ".git", "gitdir:", repository->gitdir)) {
        repository->gitdir[0] = '\0';
    } else if (read_path(repository->gitdir, "commondir", "", repository->common)) {
        repository->links_back = worktree_links_back(repository);
    } else {
        repository->common[0] = '\0';
        repository->links_back = submodule_links_back(repository);
    }
}
