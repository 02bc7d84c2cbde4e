#include "policy/fs/git_checkout.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_times.h"
#include "policy/fs/git_config.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char *under_root(int root, const char *path)
{
    return root == AT_FDCWD ? path : path[1] ? path + 1 : ".";
}

static bool stat_in(int root, const char *folder, const char *name, struct stat *status)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    return path_join(path, folder, name) &&
           fstatat(root, under_root(root, path), status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool git_read_file_at(int folder, const char *name, size_t limit, struct buffer *out)
{
    struct stat status;
    struct error ignored;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    AUTO_FD int fd =
        S_ISREG(status.st_mode)
            ? openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
            : -1;
    out->limit = 2 * limit;
    bool ok = fd >= 0 && file_read_fd(fd, limit, out, &ignored);
    errno = EIO;
    return ok;
}

static bool git_read_file(int root, const char *folder, const char *name, size_t limit,
                          struct buffer *out)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    return path_join(path, folder, name) &&
           git_read_file_at(root, under_root(root, path), limit, out);
}

static bool resolve_in(const char *folder, const char *text, char out[PATH_MAX])
{
    char line[PATH_MAX];
    if (!text_format(line, sizeof line, "%.*s", (int)strcspn(text, "\r\n"), text) ||
        !path_join(out, folder, line))
        return false;
    path_clean(out);
    return true;
}

/* Reads a file that holds `prefix` and a path. */
static bool read_pointer(int root, const char *folder, const char *name, const char *prefix,
                         char out[PATH_MAX])
{
    AUTO_BUFFER struct buffer text = {0};
    return git_read_file(root, folder, name, PATH_MAX, &text) &&
           text_starts(buffer_text(&text), prefix) &&
           resolve_in(folder, buffer_text(&text) + strlen(prefix), out);
}

static bool read_core_worktree(int root, const char *gitdir, char out[PATH_MAX])
{
    AUTO_BUFFER struct buffer text = {0};
    struct git_config config = {0};
    bool found = false;
    if (git_read_file(root, gitdir, "config", GIT_CONFIG_MAX_SIZE, &text) &&
        git_config_parse(text.data, text.size, &config))
        for (size_t i = 0; i < config.count; i++)
            if (strcasecmp(config.entries[i].key, "core.worktree") == 0 && config.entries[i].value)
                found = resolve_in(gitdir, config.entries[i].value, out);
    git_config_free(&config);
    return found;
}

static bool is_of_worktree(const char *gitdir)
{
    char list[PATH_MAX];
    text_copy(list, sizeof list, gitdir);
    return path_up(list) && strcasecmp(path_base(list), "worktrees") == 0;
}

bool git_checkout_of(int root, const char *gitdir, char checkout[PATH_MAX])
{
    if (strcasecmp(path_base(gitdir), ".git") == 0)
        return text_copy(checkout, PATH_MAX, gitdir) && path_up(checkout);
    if (is_of_worktree(gitdir))
        return read_pointer(root, gitdir, "gitdir", "", checkout) && path_up(checkout);
    return strstr(gitdir, "/.git/modules/") && read_core_worktree(root, gitdir, checkout);
}

bool git_gitdir_of(int root, const char *checkout, char gitdir[PATH_MAX])
{
    char back[PATH_MAX];
    struct stat status;
    if (!stat_in(root, checkout, ".git", &status))
        return false;
    if (S_ISDIR(status.st_mode))
        return path_join(gitdir, checkout, ".git");
    return read_pointer(root, checkout, ".git", "gitdir: ", gitdir) &&
           git_checkout_of(root, gitdir, back) && text_equal(back, checkout);
}

void git_each_listed(int root, const char *checkout, git_index_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer index = {0};
    char gitdir[PATH_MAX];
    if (git_gitdir_of(root, checkout, gitdir) &&
        git_read_file(root, gitdir, "index", GIT_INDEX_MAX_SIZE, &index))
        git_index_each(index.data, index.size, visit, context);
}

static bool has_line(const char *text, const char *line)
{
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if (length == strlen(line) && strncasecmp(text, line, length) == 0)
            return true;
    }
    return false;
}

bool git_distrusts(int root, const char *gitdir, const char *relative)
{
    AUTO_BUFFER struct buffer text = {0};
    if (strchr(relative, '\n'))
        return true;
    if (!git_read_file(root, gitdir, GIT_DISTRUST_FILE, GIT_CONFIG_MAX_SIZE, &text))
        return errno != ENOENT;
    return has_line(buffer_text(&text), relative) || has_line(buffer_text(&text), GIT_DISTRUST_ALL);
}

/* A run can make a .git file that leads to an index of its own, but git writes that file before any
 * other in the checkout. */
static bool predates_gitfile(int root, const char *checkout, const char *path)
{
    char gitfile[PATH_MAX];
    struct stat status;
    if (!path_join(gitfile, checkout, ".git") || !stat_in(root, checkout, ".git", &status))
        return true;
    if (S_ISDIR(status.st_mode) || (!stat_in(root, "/", path, &status) && errno == ENOENT))
        return false;
    uint64_t written = fs_change_time(root, under_root(root, gitfile));
    return !written || fs_birth_time(root, under_root(root, path)) < written;
}

struct index_search {
    const char *wanted;
    bool found;
};

static void compare_path(void *context, const char *path)
{
    struct index_search *search = context;
    search->found |= text_equal(path, search->wanted);
}

/* The broker extends the distrust file before it replaces the index, so the index is read first. */
bool git_is_tracked(int root, const char *path)
{
    char checkout[PATH_MAX], gitdir[PATH_MAX];
    struct stat status;
    text_copy(checkout, sizeof checkout, path);
    do {
        if (!path_up(checkout))
            return false;
    } while (!stat_in(root, checkout, ".git", &status));
    struct index_search search = {path + strlen(checkout) + (checkout[1] != '\0')};
    git_each_listed(root, checkout, compare_path, &search);
    return search.found && git_gitdir_of(root, checkout, gitdir) &&
           !git_distrusts(root, gitdir, search.wanted) && !predates_gitfile(root, checkout, path);
}

bool git_is_listed_above(int root, const char *folder, const char *path)
{
    char checkout[PATH_MAX];
    struct index_search search = {0};
    text_copy(checkout, sizeof checkout, folder);
    while (!search.found && path_up(checkout)) {
        search.wanted = path + strlen(checkout) + (checkout[1] != '\0');
        git_each_listed(root, checkout, compare_path, &search);
    }
    return search.found;
}

bool git_is_checkout(int root, const char *folder)
{
    char gitdir[PATH_MAX];
    struct stat status;
    return git_gitdir_of(root, folder, gitdir) &&
           stat_in(root, gitdir, is_of_worktree(gitdir) ? "commondir" : "config", &status);
}

uint64_t git_birth_time(int root, const char *path)
{
    return fs_birth_time(root, under_root(root, path));
}

bool git_worktree_is_gone(int root, const char *gitdir)
{
    char gitfile[PATH_MAX];
    struct stat status;
    if (!is_of_worktree(gitdir))
        return false;
    if (!stat_in(root, gitdir, "gitdir", &status))
        return errno == ENOENT;
    return read_pointer(root, gitdir, "gitdir", "", gitfile) &&
           !stat_in(root, "/", gitfile, &status) && errno == ENOENT;
}

bool git_is_marker(int root, const char *path)
{
    struct stat status;
    return stat_in(root, "/", path, &status) && S_ISREG(status.st_mode) && status.st_size == 0;
}

const char *git_component(const char *path)
{
    for (const char *at = path; (at = strchr(at, '/')); at++)
        if (strncasecmp(at, "/.git", strlen("/.git")) == 0 && strchr("/", at[strlen("/.git")]))
            return at;
    return NULL;
}
