#include "policy/fs/fs_roots.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <string.h>
#include <sys/stat.h>

static bool is_above_projects(const char *folder, const char *home)
{
    return text_equal(folder, "/") || (*home && path_within(home, folder));
}

/* Anyone can put a .git into a folder like /tmp. */
static bool is_shared(const char *folder)
{
    struct stat status;
    return stat(folder, &status) == 0 && status.st_mode & S_IWOTH && status.st_mode & S_ISVTX;
}

bool fs_root_of_source(const struct policy_source *source, const char *folder, const char *home,
                       char root[PATH_MAX])
{
    char written[PATH_MAX];
    const char *name = path_base(source->name);
    bool is_named = text_equal(name, POLICY_NAME) || text_equal(name, POLICY_OTHER_NAME);
    if (source->kind != SOURCE_PROJECT && (source->kind != SOURCE_EXTENDED || !is_named))
        return false;
    text_copy(written, sizeof written, source->name);
    path_up(written);
    path_resolve(written, &(struct path_resolver){.known = {folder}}, root);
    return path_within(folder, root) && !is_above_projects(root, home) && !is_shared(root);
}

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    return path_join(path, folder, name) && lstat(path, &status) == 0;
}

static bool add_enclosing(struct fs_roots *roots, const char *folder, struct arena *arena)
{
    if (roots->count == FS_MAX_ROOTS)
        memmove(roots->enclosing, roots->enclosing + 1, --roots->count * sizeof *roots->enclosing);
    roots->enclosing[roots->count] = arena_text(arena, folder);
    return roots->enclosing[roots->count++] != NULL;
}

bool fs_roots_find(struct fs_roots *roots, const struct policy *policy, const char *folder,
                   const char *home, struct arena *arena)
{
    char at[PATH_MAX];
    const struct policy_source *in_use = policy_project(policy);
    bool by_policy = in_use && fs_root_of_source(in_use, folder, home, roots->project);
    if (!by_policy)
        text_copy(roots->project, PATH_MAX, folder);
    roots->count = 0;
    for (text_copy(at, sizeof at, folder); !is_above_projects(at, home) && *at; path_up(at)) {
        bool has_policy = holds(at, POLICY_NAME) || holds(at, POLICY_OTHER_NAME);
        if (!(has_policy || holds(at, ".git")) || is_shared(at))
            continue;
        if (!by_policy && (has_policy || !roots->count))
            text_copy(roots->project, PATH_MAX, at);
        by_policy |= has_policy;
        if (!add_enclosing(roots, at, arena))
            return false;
    }
    return true;
}
