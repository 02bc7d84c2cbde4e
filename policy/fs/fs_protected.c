/* The built-in protections: paths that no command may write, even though no rule denies them. They
 * are the files that govern the next run, and those that other programs run automatically outside
 * the sandbox. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/fs/agent_files.h"
#include "policy/fs/autorun.h"
#include "policy/fs/credentials.h"
#include "policy/fs/git_checkout.h"
#include "policy/net/proxy_url.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIELD "protected"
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

static const char *const policy_names[] = {"fence.jsonc", "fence.json"};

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

/* `folder` is "" if the user has no home folder. Nothing is added in that case. */
static bool add_named(struct fs_build *build, const struct fs_rule *model, const char *folder,
                      const char *name)
{
    char path[PATH_MAX];
    return !folder[0] || !path_join(path, folder, name) ||
           fs_set_add_resolved(build->rules, model, path, (struct fs_glob){0}, build->error);
}

static bool protect_path(struct fs_build *build, unsigned rank, const char *what,
                         const char *folder, const char *name)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, rank, FIELD, what);
    return add_named(build, &model, folder, name);
}

static bool add_under(struct fs_build *build, const struct fs_rule *model, const char *folder,
                      const char *prefix, const char *pattern)
{
    char whole[256];
    text_format(whole, sizeof whole, "%s%s", prefix, pattern);
    return fs_set_add_pattern(build->rules, model, folder, whole, build->error);
}

/* If the managed policy sets `allowGitConfig: false`, no exception may lift the rules on a
 * repository's config, or on the files that can point git at another config. */
static void mark_if_managed(const struct fs_build *build, struct fs_rule *model)
{
    const struct opt_bool *allowed = &build->policy->filesystem.allow_git_config;
    if (allowed->origin.managed)
        model->source.origin = allowed->origin;
}

static bool protect_gitdir(struct fs_build *build, struct tree tree, const char *prefix)
{
    for (const struct git_name *name = git_names; name < git_names + COUNT_OF(git_names); name++) {
        struct fs_rule model = fs_implied(name->effect, name->rank + tree.step, FIELD, name->label);
        model.flags |= name->flags;
        if (name->flags & FS_GIT_CONFIG && build->policy->filesystem.allow_git_config.on)
            continue;
        if (name->flags & FS_IN_GITDIR)
            mark_if_managed(build, &model);
        if (!add_under(build, &model, tree.folder, prefix, name->pattern))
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
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_NAME + tree.step, FIELD, NULL);
    model.flags |= FS_PREEXISTING_ONLY | FS_REMOVABLE;
    AUTORUN_EACH (row) {
        model.source.text = row->path;
        if (is_protected_name(row) && !add_under(build, &model, tree.folder, "**/", row->path))
            return false;
    }
    /* The folder is already covered. This rule makes the scan find the targets of symlinks in
     * it. */
    model.source.text = ".vscode";
    if (!add_under(build, &model, tree.folder, "**/", ".vscode/*"))
        return false;
    model.rank = FS_RANK_POLICY + tree.step;
    model.flags &= ~(unsigned)FS_REMOVABLE;
    model.source.text = "policy file";
    for (size_t i = 0; i < COUNT_OF(policy_names); i++)
        if (!add_under(build, &model, tree.folder, "**/", policy_names[i]))
            return false;
    return true;
}

/* A command may write .git/HEAD, and so can spoil it. git then tries the checkout itself as a bare
 * repository, and would obey a `config` there. That takes a HEAD beside the .git. */
static bool forbid_bare_repository(struct fs_build *build, struct tree tree)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_GIT + tree.step, FIELD, "HEAD");
    model.flags |= FS_BESIDE_GIT | FS_REMOVABLE;
    mark_if_managed(build, &model);
    if (build->platform->has_history)
        return add_under(build, &model, tree.folder, "**/", "HEAD");
    return !fs_git_is_checkout(tree.folder) || add_under(build, &model, tree.folder, "", "HEAD");
}

static bool exempt(struct fs_build *build, struct tree tree, unsigned rank, const char *pattern)
{
    struct fs_rule model = fs_implied(FS_EXCEPT_WRITE, rank + tree.step, FIELD, "dependencies");
    return add_under(build, &model, tree.folder, "", pattern);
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
    struct fs_rule gitfile = fs_implied(FS_DENY_WRITE, FS_RANK_GIT + tree.step, FIELD, ".git");
    gitfile.flags |= FS_GITFILE | FS_REMOVABLE;
    mark_if_managed(build, &gitfile);
    return protect_names(build, tree) && protect_gitdir(build, tree, "**/.git/") &&
           add_under(build, &gitfile, tree.folder, "**/", ".git") &&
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
                fs_implied(FS_EXCEPT_WRITE, ranks[j] + tree.step, FIELD, "cache");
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
    for (size_t i = 0; i < COUNT_OF(policy_names); i++)
        if (text_equal(name, policy_names[i]))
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
         !protect_path(build, FS_RANK_NAME, ".git", repository->gitdir, "gitdir")))
        return false;
    return !repository->gitdir[0] || protect_gitdir(build, (struct tree){repository->gitdir}, "");
}

/* `name` is relative to the home folder. What lies in .config is protected in $XDG_CONFIG_HOME
 * too. */
static bool protect_in_home(struct fs_build *build, unsigned rank, const char *name)
{
    const struct context *context = build->context;
    const char *in_config = text_starts(name, ".config/") ? name + strlen(".config/") : NULL;
    const char *what = in_config ? in_config : name;
    return protect_path(build, rank, what, context->home, name) &&
           (!in_config || !context_variable(context, "XDG_CONFIG_HOME") ||
            protect_path(build, rank, what, context->config_home, in_config));
}

static bool protect_home_rows(struct fs_build *build, enum autorun_guard guard, unsigned rank)
{
    AUTORUN_EACH (row)
        if (row->guard == guard && row->places & AUTORUN_HOME &&
            !protect_in_home(build, rank, row->path))
            return false;
    return true;
}

static bool protect_home(struct fs_build *build)
{
    struct fs_rule config = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FIELD, ".git/config");
    mark_if_managed(build, &config);
    return protect_in_home(build, FS_RANK_NAME, ".git/hooks") &&
           (build->policy->filesystem.allow_git_config.on ||
            add_named(build, &config, build->context->home, ".git/config")) &&
           protect_home_rows(build, AUTORUN_ALWAYS, FS_RANK_NAME);
}

static bool protect_credentials(struct fs_build *build)
{
    char path[PATH_MAX];
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (credential_path(row, build->context->home, path) &&
            !protect_path(build, FS_RANK_HOME, row->entry, path, ""))
            return false;
        if (credential_moved_path(row, build->context, path) &&
            !protect_path(build, FS_RANK_HOME, row->entry, path, ""))
            return false;
    }
    return true;
}

/* Asks about a name that no one would grant, so that a glob for every hidden name counts too. */
static bool grants_home(const struct fs_build *build, const struct fs_rule *grant)
{
    char any[PATH_MAX];
    return build->home[0] && !(grant->flags & FS_SANDBOX_PRIVATE) &&
           path_join(any, build->home, ".\001") && fs_covers(grant, any);
}

/* A grant of the whole home folder doesn't reach keys, start-up files and folders of programs. A
 * narrower grant does, as it would by itself, so each one becomes an exception. */
static bool limit_home_grant(struct fs_build *build)
{
    struct fs_rules *rules = build->rules;
    struct fs_rule model = fs_implied(FS_EXCEPT_WRITE, FS_RANK_HOME, FIELD, "granted");
    bool granted = false;
    FS_EACH (grant, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        granted |= grants_home(build, grant);
    if (!granted)
        return true;
    for (size_t i = rules->first[FS_ALLOW_WRITE]; i < rules->first[FS_ALLOW_WRITE + 1]; i++) {
        struct fs_rule grant = rules->items[i];
        model.link_length = grant.link_length;
        if (!(grant.flags & FS_IMPLIED) && !grants_home(build, &grant) &&
            !fs_covers(&grant, build->context->home) &&
            !fs_set_add(rules, &model, grant.base, grant.glob, build->error))
            return false;
    }
    return protect_home_rows(build, AUTORUN_FROM_HOME_GRANT, FS_RANK_HOME) &&
           protect_credentials(build);
}

bool fs_home_is_granted(const struct fs_rules *rules)
{
    FS_EACH (deny, rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->rank == FS_RANK_HOME)
            return true;
    return false;
}

/* Dotfile managers symlink the files in git's config folder one by one, so their targets need
 * protecting too. */
static bool protect_linked_git_settings(struct fs_build *build)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FIELD, "git");
    const char *folder = build->context->config_home;
    return !folder[0] || add_under(build, &model, folder, "", "git/*");
}

static bool protect_discovery(struct fs_build *build)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, build->context->cwd);
    do {
        for (size_t i = 0; i < COUNT_OF(policy_names); i++)
            if (!protect_path(build, FS_RANK_ALWAYS, "policy file", folder, policy_names[i]))
                return false;
    } while (path_up(folder));
    return true;
}

/* The default folders are protected too, since a later run may lack this run's XDG variables. */
static bool protect_picket(struct fs_build *build)
{
    const struct context *context = build->context;
    const struct policy *policy = build->policy;
    const char *const fixed[][3] = {
        {"policy file", context->home, ".fence.jsonc"},
        {"policy file", context->home, ".fence.json"},
        {"policy folder", context->home, ".config/fence"},
        {"policy folder", context->home, "Library/Application Support/fence"},
        {"policy folder", context->config_home, "fence"},
        {"policy folder", MANAGED_POLICY_FOLDER, ""},
        {"picket's state", context->home, ".local/state/picket"},
        {"picket's state", context->state, ""},
        {"picket's program", context->program, ""},
    };
    bool ok = protect_discovery(build);
    for (size_t i = 0; ok && i < COUNT_OF(fixed); i++)
        ok = protect_path(build, FS_RANK_ALWAYS, fixed[i][0], fixed[i][1], fixed[i][2]);
    for (size_t i = 0; ok && i < policy->source_count; i++)
        ok = policy->sources[i].kind == SOURCE_TEMPLATE ||
             protect_path(build, FS_RANK_ALWAYS, "policy file", context->cwd,
                          policy->sources[i].name);
    for (size_t i = 0; ok && i < policy->other_files.count; i++)
        ok = protect_path(build, FS_RANK_ALWAYS, "policy file", policy->other_files.items[i].text,
                          "");
    return ok;
}

static bool protect_named(struct fs_build *build, const char *what, const char *file)
{
    char path[PATH_MAX];
    return !file || !*file ||
           (context_expand(build->context, file, path, build->error) &&
            protect_path(build, FS_RANK_ALWAYS, what, path, ""));
}

/* The logs of earlier days lie beside the current one, with the date appended to the name. */
static bool protect_audit_days(struct fs_build *build, const char *file)
{
    AUTO_BUFFER struct buffer pattern = {0};
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FIELD, "audit log");
    char path[PATH_MAX];
    if (!file || !*file)
        return true;
    if (!context_expand(build->context, file, path, build->error))
        return false;
    glob_escape(&pattern, path);
    buffer_add_text(&pattern, ".[0-9]*");
    return (!pattern.failed || fail_memory(build->error)) &&
           fs_set_add_pattern(build->rules, &model, "/", buffer_text(&pattern), build->error);
}

static bool protect_data_files(struct fs_build *build)
{
    const struct rule_list *databases = &build->policy->network.geoip_databases;
    const char *audit = build->policy->audit.file.text;
    bool ok = protect_named(build, "audit log", audit) && protect_audit_days(build, audit);
    for (size_t i = 0; ok && i < databases->count; i++)
        ok = protect_named(build, "GeoIP database", databases->items[i].text);
    return ok;
}

/* An agent that runs in the sandbox writes shell snapshots of its own, under new names. Those that
 * exist already may belong to a session outside. */
static bool protect_snapshots(struct fs_build *build, const char *folder)
{
    static const char *const any_name[] = {"*"};
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FIELD, "shell snapshot");
    model.flags |= FS_GITFILE;
    return !build->platform->has_history ||
           fs_set_add_resolved(build->rules, &model, folder, (struct fs_glob){any_name, 1},
                               build->error);
}

static bool protect_hooks(struct fs_build *build)
{
    AUTO_STRVEC struct strvec roots = {0};
    AUTO_STRVEC struct strvec files = {0};
    AUTO_STRVEC struct strvec sessions = {0};
    for (size_t i = 0; i < build->roots.count; i++)
        strvec_add(&roots, build->roots.enclosing[i]);
    if (build->repository.root[0] && !strvec_has(&roots, build->repository.root))
        strvec_add(&roots, build->repository.root);
    agent_files_to_protect(build->context, &roots, &files, &sessions);
    bool ok = !(roots.failed || files.failed || sessions.failed) || fail_memory(build->error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = protect_path(build, FS_RANK_ALWAYS, "settings with a picket hook", files.items[i], "");
    for (size_t i = 0; ok && i < sessions.count; i++)
        ok = protect_snapshots(build, sessions.items[i]);
    return ok;
}

static bool hide_proxy_credentials(struct fs_build *build)
{
    AUTO_STRVEC struct strvec files = {0};
    struct fs_rule model =
        fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FIELD, "policy file with a proxy password");
    proxy_secret_files(build->policy, &files);
    bool ok = !files.failed || fail_memory(build->error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = fs_set_add_resolved(build->rules, &model, files.items[i], (struct fs_glob){0},
                                 build->error);
    return ok;
}

static bool add_listed_file(struct fs_build *build, const struct fs_rule *model,
                            const struct rule *file)
{
    char path[PATH_MAX];
    struct error ignored; /* whoever reads the file will fail on it too */
    return !file->text || !rule_path(file, build->context, path, &ignored) ||
           fs_set_add_resolved(build->rules, model, path, (struct fs_glob){0}, build->error);
}

static bool protect_secrets(struct fs_build *build)
{
    const struct policy *policy = build->policy;
    struct fs_rule ca = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FIELD, "trusted CA");
    struct fs_rule source = fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FIELD, "file with a secret");
    struct fs_rule masked = source;
    masked.flags |= FS_REPLACED;
    bool ok = true;
    for (size_t i = 0; ok && i < policy->network.trusted_cas.count; i++)
        ok = add_listed_file(build, &ca, &policy->network.trusted_cas.items[i]);
    for (size_t i = 0; ok && i < policy->secrets.count; i++) {
        const struct policy_secret *secret = &policy->secrets.items[i];
        bool also_masked = false;
        for (size_t j = 0; ok && j < secret->mask_files.count; j++) {
            also_masked |= text_equal(secret->mask_files.items[j].text, secret->file.text);
            ok = add_listed_file(build, &masked, &secret->mask_files.items[j]);
        }
        ok = ok && (also_masked || add_listed_file(build, &source, &secret->file));
    }
    return ok;
}

/* Recorded runs hold old copies of files that this run may not read. */
static bool hide_history(struct fs_build *build)
{
    const struct context *context = build->context;
    struct fs_rule model = fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FIELD, "picket's history");
    const char *const stores[][2] = {{context->state, HISTORY_FOLDER},
                                     {context->home, ".local/state/picket/" HISTORY_FOLDER}};
    char paths[COUNT_OF(stores)][PATH_MAX] = {""};
    model.flags |= FS_HISTORY;
    for (size_t i = 0; build->platform->has_history && i < COUNT_OF(stores); i++) {
        if (!stores[i][0][0] || !path_join(paths[i], stores[i][0], stores[i][1]) ||
            (i && text_equal(paths[i], paths[0])))
            continue;
        if (!add_named(build, &model, stores[i][0], stores[i][1]))
            return false;
    }
    return true;
}

bool fs_add_protected(struct fs_build *build)
{
    const char *workspace = find_workspace(build);
    return protect_picket(build) && protect_data_files(build) && protect_hooks(build) &&
           hide_proxy_credentials(build) && protect_secrets(build) && hide_history(build) &&
           protect_home(build) && protect_linked_git_settings(build) && limit_home_grant(build) &&
           protect_tree(build, (struct tree){workspace, IN_WORKSPACE}) &&
           protect_other_grants(build, workspace) && protect_repository(build, workspace);
}
