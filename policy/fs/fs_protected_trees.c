/* Protects names at any depth of the workspace and the other granted folders: repositories,
 * policies and the settings of editors. */
#include "policy/fs/fs_protected.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include "policy/fs/git_checkout.h"
#include <errno.h>
#include <sys/stat.h>

#define OF_OLD_GITDIR (FS_PREEXISTING_ONLY | FS_REMOVABLE)

/* A folder under which names are protected at any depth. */
struct tree {
    const char *folder;
    /* Added to each rank. An implied exception lifts its own rank alone, so those of a tree around
     * the workspace, which may lie in a cache or a `vendor`, don't lift the workspace's rules. */
    unsigned step;
};

enum {
    IN_WORKSPACE,
    ELSEWHERE
};

/* In the home folder. Tools keep checkouts here, and update and remove them. What is in them runs
 * anyway, so protecting names there would gain nothing. */
static const char *const caches[] = {
    ".cache",          ".npm",           ".cargo/git",
    ".cargo/registry", "go/pkg",         ".bun/install/cache",
    ".pub-cache",      ".gradle/caches", ".claude/plugins",
    "Library/Caches",
};

static const char dependency_folders[] =
    "**/{node_modules,bower_components,.pnpm-store,.venv,venv,site-packages,.tox}";

/* Protected paths inside a gitdir, including those of its submodules and worktrees. config.lock is
 * listed because git, running outside the sandbox, fills that file and renames it to `config`. */
static const struct git_name {
    const char *pattern;
    enum fs_effect effect;
    unsigned rank;
    unsigned flags;
    const char *label; /* the pattern that a verdict shows */
} git_names[] = {
    {"{,modules/*/**/}hooks/*", FS_DENY_WRITE, FS_RANK_HOOK, FS_GIT_HOOK | FS_REMOVABLE,
     ".git/hooks"},
    {"{,modules/*/**/}hooks/*.sample", FS_EXCEPT_WRITE, FS_RANK_HOOK, 0, ".git/hooks"},
    {"modules/*/**/refs/{heads,remotes,tags}", FS_EXCEPT_WRITE, FS_RANK_HOOK, 0, ".git/hooks"},
    {"{,modules/*/**/}hooks", FS_DENY_WRITE, FS_RANK_GIT, OF_OLD_GITDIR, ".git/hooks"},
    {"{,modules/*/**/,worktrees/*/}commondir", FS_DENY_WRITE, FS_RANK_GIT,
     OF_OLD_GITDIR | FS_IN_GITDIR, ".git/commondir"},
    {"worktrees/*/gitdir", FS_DENY_WRITE, FS_RANK_GIT, OF_OLD_GITDIR | FS_IN_GITDIR, ".git"},
    {"{{,modules/*/**/}config{,.lock,.worktree*},worktrees/*/config*}", FS_DENY_WRITE, FS_RANK_GIT,
     OF_OLD_GITDIR | FS_IN_GITDIR | FS_GIT_CONFIG, ".git/config"},
    {"**/" GIT_DISTRUST_FILE, FS_DENY_WRITE, FS_RANK_GIT, 0, ".git/" GIT_DISTRUST_FILE},
    {"modules/*/**/refs/{heads,remotes,tags}", FS_EXCEPT_WRITE, FS_RANK_GIT, 0, ".git/hooks"},
};

static bool protect_gitdir(struct fs_build *build, struct tree tree, const char *prefix)
{
    for (const struct git_name *name = git_names; name < git_names + COUNT_OF(git_names); name++) {
        struct fs_rule model =
            fs_implied(name->effect, name->rank + tree.step, FS_PROTECTED, name->label);
        model.flags |= name->flags;
        if (name->flags & FS_GIT_CONFIG && build->policy->filesystem.allow_git_config.on)
            continue;
        if (name->flags & FS_IN_GITDIR)
            fs_protect_mark_if_managed(build, &model);
        if (!fs_protect_under(build, &model, tree.folder, prefix, name->pattern))
            return false;
    }
    return true;
}

static bool is_protected_name(const struct autorun *row)
{
    return row->guard == AUTORUN_ALWAYS && row->places & AUTORUN_PROJECT;
}

static bool protect_names(struct fs_build *build, struct tree tree)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_NAME + tree.step, FS_PROTECTED, NULL);
    model.flags |= FS_PREEXISTING_ONLY | FS_REMOVABLE;
    AUTORUN_EACH (row) {
        model.source.text = row->path;
        if (is_protected_name(row) &&
            !fs_protect_under(build, &model, tree.folder, "**/", row->path))
            return false;
    }
    /* The folder is already covered. This rule makes the scan find the targets of symlinks in
     * it. */
    model.source.text = ".vscode";
    if (!fs_protect_under(build, &model, tree.folder, "**/", ".vscode/*"))
        return false;
    model.rank = FS_RANK_POLICY + tree.step;
    model.flags &= ~(unsigned)FS_REMOVABLE;
    model.source.text = "policy file";
    for (size_t i = 0; i < FS_POLICY_NAME_COUNT; i++)
        if (!fs_protect_under(build, &model, tree.folder, "**/", fs_policy_names[i]))
            return false;
    return true;
}

/* A command may write .git/HEAD, and so can spoil it. git then tries the checkout itself as a bare
 * repository, and would obey a `config` there. That takes a HEAD beside the .git. */
static bool forbid_bare_repository(struct fs_build *build, struct tree tree)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_GIT + tree.step, FS_PROTECTED, "HEAD");
    model.flags |= FS_BESIDE_GIT | FS_REMOVABLE;
    fs_protect_mark_if_managed(build, &model);
    if (build->platform->has_history)
        return fs_protect_under(build, &model, tree.folder, "**/", "HEAD");
    return !fs_git_is_checkout(tree.folder) ||
           fs_protect_under(build, &model, tree.folder, "", "HEAD");
}

static bool exempt(struct fs_build *build, struct tree tree, unsigned rank, const char *pattern)
{
    struct fs_rule model =
        fs_implied(FS_EXCEPT_WRITE, rank + tree.step, FS_PROTECTED, "dependencies");
    return fs_protect_under(build, &model, tree.folder, "", pattern);
}

/* Dependency folders are exempt from the protections. `vendor` keeps those for git, because it
 * often holds submodules, and git obeys their config whenever it inspects the parent repository. */
static bool exempt_dependencies(struct fs_build *build, struct tree tree)
{
    return exempt(build, tree, FS_RANK_NAME, "**/vendor") &&
           exempt(build, tree, FS_RANK_POLICY, "**/vendor") &&
           exempt(build, tree, FS_RANK_NAME, dependency_folders) &&
           exempt(build, tree, FS_RANK_POLICY, dependency_folders) &&
           exempt(build, tree, FS_RANK_GIT, dependency_folders);
}

static bool protect_tree(struct fs_build *build, struct tree tree)
{
    struct fs_rule gitfile =
        fs_implied(FS_DENY_WRITE, FS_RANK_GIT + tree.step, FS_PROTECTED, ".git");
    gitfile.flags |= FS_GITFILE | FS_REMOVABLE;
    fs_protect_mark_if_managed(build, &gitfile);
    return protect_names(build, tree) && protect_gitdir(build, tree, "**/.git/") &&
           fs_protect_under(build, &gitfile, tree.folder, "**/", ".git") &&
           forbid_bare_repository(build, tree) && exempt_dependencies(build, tree) &&
           (!fs_git_may_be_gitdir(tree.folder) || protect_gitdir(build, tree, ""));
}

static bool is_host_grant(const struct fs_rules *rules, const struct fs_rule *grant)
{
    return !(grant->flags & FS_SANDBOX_PRIVATE) && !grant->link_length &&
           !fs_is_sandbox_private(rules, grant->base);
}

/* What a template grants in the home folder is a cache, or an agent's state. */
static bool is_cache(const struct fs_build *build, const struct fs_rule *grant)
{
    char cache[PATH_MAX];
    if (text_equal(grant->field, "packages.privateCaches"))
        return true;
    if (origin_is_template(&grant->source.origin) && grant->source.text[0] == '~')
        return true;
    for (size_t i = 0; build->home[0] && i < COUNT_OF(caches); i++)
        if (path_join(cache, build->home, caches[i]) && path_within(grant->base, cache))
            return true;
    return false;
}

static bool exempt_caches(struct fs_build *build, struct tree tree)
{
    static const unsigned ranks[] = {FS_RANK_NAME, FS_RANK_GIT, FS_RANK_HOOK, FS_RANK_POLICY};
    char cache[PATH_MAX];
    for (size_t i = 0; build->home[0] && i < COUNT_OF(caches); i++) {
        if (!path_join(cache, build->home, caches[i]) || !path_within(cache, tree.folder))
            continue;
        for (size_t j = 0; j < COUNT_OF(ranks); j++) {
            struct fs_rule model =
                fs_implied(FS_EXCEPT_WRITE, ranks[j] + tree.step, FS_PROTECTED, "cache");
            if (!fs_set_add(build->rules, &model, cache, (struct fs_glob){0}, build->error))
                return false;
        }
    }
    return true;
}

static bool has_protected_name(const char *path)
{
    const char *name = path_base(path);
    AUTORUN_EACH (row)
        if (is_protected_name(row) && text_equal(name, row->path))
            return true;
    for (size_t i = 0; i < FS_POLICY_NAME_COUNT; i++)
        if (text_equal(name, fs_policy_names[i]))
            return true;
    return text_equal(name, ".git");
}

/* A grant such as other/.git has a protected name in its own path. The tree starts above that. */
static void find_tree_of(const char *granted, char folder[PATH_MAX])
{
    char path[PATH_MAX];
    text_copy(folder, PATH_MAX, granted);
    text_copy(path, sizeof path, granted);
    for (bool named = has_protected_name(path); path_up(path); named = has_protected_name(path))
        if (named)
            text_copy(folder, PATH_MAX, path);
}

struct folder_query {
    const struct strvec *folders;
    size_t index;
};

static bool encloses_folder(const void *context, size_t i)
{
    const struct folder_query *query = context;
    const char *folder = query->folders->items[query->index], *other = query->folders->items[i];
    return path_within(folder, other) && (i < query->index || !text_equal(folder, other));
}

/* A granted folder that is missing has nothing to protect, and Seatbelt would forbid making it. */
static bool may_be_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : errno != ENOENT;
}

/* The implied grants of a gitdir are left to protect_repository. */
static bool protect_other_grants(struct fs_build *build, const char *workspace)
{
    AUTO_STRVEC struct strvec folders = {0};
    char folder[PATH_MAX];
    FS_EACH (grant, build->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE) {
        if (!is_host_grant(build->rules, grant) || is_cache(build, grant) ||
            (grant->flags & FS_IMPLIED && text_equal(grant->source.text, "gitdir")))
            continue;
        find_tree_of(grant->base, folder);
        if (!text_equal(folder, workspace) && may_be_folder(folder))
            strvec_add(&folders, folder);
    }
    AUTO_FS_INDEX struct fs_index index = {0};
    if (folders.failed || !fs_index_start(&index, folders.count))
        return fail_memory(build->error);
    for (size_t i = 0; i < folders.count; i++)
        fs_index_add(&index, folders.items[i], i);
    fs_index_sort(&index);
    bool ok = true;
    for (size_t i = 0; ok && i < folders.count; i++) {
        struct tree tree = {folders.items[i], ELSEWHERE};
        if (!path_within(tree.folder, workspace) &&
            !fs_index_any(&index, tree.folder, FS_INDEX_ABOVE, encloses_folder,
                          &(struct folder_query){&folders, i}))
            ok = protect_tree(build, tree) && exempt_caches(build, tree);
        else if (fs_git_may_be_gitdir(tree.folder))
            ok = protect_gitdir(build, tree, "");
    }
    return ok;
}

/* The workspace is the widest write grant that contains the working directory but not the whole
 * home folder. If there is none, it is the working directory. */
static const char *find_workspace(const struct fs_build *build)
{
    const char *workspace = build->context->cwd;
    FS_EACH (grant, build->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!grant->glob.count && !(grant->flags & FS_IMPLIED) &&
            path_within(workspace, grant->base) &&
            !fs_is_sandbox_private(build->rules, grant->base) &&
            !path_within(build->home, grant->base))
            workspace = grant->base;
    return workspace;
}

static bool protect_repository(struct fs_build *build, const char *workspace)
{
    const struct fs_repository *repository = &build->repository;
    if (repository->root[0] && !path_within(repository->root, workspace) &&
        !protect_gitdir(build, (struct tree){repository->root}, ".git/"))
        return false;
    if (repository->common[0] &&
        (!protect_gitdir(build, (struct tree){repository->common}, "") ||
         !fs_protect_path(build, FS_RANK_NAME, ".git", repository->gitdir, "gitdir")))
        return false;
    return !repository->gitdir[0] || protect_gitdir(build, (struct tree){repository->gitdir}, "");
}

bool fs_protect_trees(struct fs_build *build)
{
    const char *workspace = find_workspace(build);
    return protect_tree(build, (struct tree){workspace, IN_WORKSPACE}) &&
           protect_other_grants(build, workspace) && protect_repository(build, workspace);
}
