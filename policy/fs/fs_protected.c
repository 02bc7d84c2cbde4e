/* The built-in protections: paths that no command may write, even though no rule denies them. They
 * are the files that govern the next run, and those that other programs run automatically outside
 * the sandbox. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/agent_files.h"
#include "policy/net/proxy_url.h"

#define FIELD "protected"

static const char *const protected_names[] = {
    ".gitconfig", ".gitmodules", ".bashrc",   ".bash_profile", ".zshrc", ".zprofile",
    ".profile",   ".ripgreprc",  ".mcp.json", ".vscode",       ".idea",
};

/* Read or started at a login, and only from the home folder. */
static const char *const home_names[] = {".zshenv", ".zlogin", ".bash_login",
                                         "Library/LaunchAgents"};

static const char *const xdg_folders[] = {"git", "systemd", "autostart"};

static const char dependency_folders[] =
    "**/{node_modules,bower_components,.pnpm-store,.venv,venv,site-packages,.tox}";

/* Protected paths inside a gitdir, including those of its submodules and worktrees. config.lock is
 * listed because git, running outside the sandbox, fills that file and renames it to `config`. */
static const struct git_name {
    const char *pattern;
    enum fs_effect effect;
    unsigned rank;
    bool is_config;
} git_names[] = {
    {"{,modules/*/**/}hooks/*", FS_DENY_WRITE, FS_RANK_HOOK},
    {"{,modules/*/**/}hooks/*.sample", FS_EXCEPT_WRITE, FS_RANK_HOOK},
    {"modules/*/**/refs/{heads,remotes,tags}", FS_EXCEPT_WRITE, FS_RANK_HOOK},
    {"{,modules/*/**/}hooks", FS_DENY_WRITE, FS_RANK_GIT},
    {"{,modules/*/**/,worktrees/*/}commondir", FS_DENY_WRITE, FS_RANK_GIT},
    {"{,modules/*/**/}config{,.lock}", FS_DENY_WRITE, FS_RANK_GIT, true},
    {"{,modules/*/**/,worktrees/*/}config.worktree", FS_DENY_WRITE, FS_RANK_GIT, true},
    {"modules/*/**/refs/{heads,remotes,tags}", FS_EXCEPT_WRITE, FS_RANK_GIT},
};

/* The pattern that a verdict shows for an entry of git_names. */
static const char *git_label(const struct git_name *name)
{
    if (name->is_config)
        return ".git/config";
    return text_ends(name->pattern, "commondir") ? ".git/commondir" : ".git/hooks";
}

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

static bool protect_gitdir(struct fs_build *build, const char *folder, const char *prefix)
{
    for (const struct git_name *name = git_names; name < git_names + COUNT_OF(git_names); name++) {
        struct fs_rule model = fs_implied(name->effect, name->rank, FIELD, git_label(name));
        model.flags |= name->rank == FS_RANK_GIT ? FS_PREEXISTING_ONLY : 0;
        if (name->is_config && build->policy->filesystem.allow_git_config.on)
            continue;
        if (name->is_config || text_ends(name->pattern, "commondir"))
            mark_if_managed(build, &model);
        if (!add_under(build, &model, folder, prefix, name->pattern))
            return false;
    }
    return true;
}

static bool protect_names(struct fs_build *build, const char *folder)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FIELD, NULL);
    model.flags |= FS_PREEXISTING_ONLY;
    for (size_t i = 0; i < COUNT_OF(protected_names); i++) {
        model.source.text = protected_names[i];
        if (!add_under(build, &model, folder, "**/", protected_names[i]))
            return false;
    }
    /* The folder is already covered. This rule makes the scan find the targets of symlinks in
     * it. */
    model.source.text = ".vscode";
    return add_under(build, &model, folder, "**/", ".vscode/*");
}

/* Dependency folders are exempt from the protections. `vendor` keeps those for git, because it
 * often holds submodules, and git obeys their config whenever it inspects the parent repository. */
static bool protect_workspace(struct fs_build *build, const char *folder)
{
    struct fs_rule gitfile = fs_implied(FS_DENY_WRITE, FS_RANK_GIT, FIELD, ".git");
    struct fs_rule except_names = fs_implied(FS_EXCEPT_WRITE, FS_RANK_NAME, FIELD, "dependencies");
    struct fs_rule except_git = fs_implied(FS_EXCEPT_WRITE, FS_RANK_GIT, FIELD, "dependencies");
    gitfile.flags |= FS_GITFILE;
    mark_if_managed(build, &gitfile);
    return protect_names(build, folder) && protect_gitdir(build, folder, "**/.git/") &&
           add_under(build, &gitfile, folder, "**/", ".git") &&
           add_under(build, &except_names, folder, "**/", "vendor") &&
           add_under(build, &except_names, folder, "", dependency_folders) &&
           add_under(build, &except_git, folder, "", dependency_folders);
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
        !protect_gitdir(build, repository->root, ".git/"))
        return false;
    if (repository->common[0] &&
        (!protect_gitdir(build, repository->common, "") ||
         !protect_path(build, FS_RANK_NAME, ".git", repository->gitdir, "gitdir")))
        return false;
    return !repository->gitdir[0] || protect_gitdir(build, repository->gitdir, "");
}

static bool protect_home(struct fs_build *build)
{
    const struct context *context = build->context;
    struct fs_rule config = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FIELD, ".git/config");
    char in_home[64];
    mark_if_managed(build, &config);
    bool ok = protect_path(build, FS_RANK_NAME, "systemd", context->home, ".local/share/systemd") &&
              protect_path(build, FS_RANK_NAME, ".git/hooks", context->home, ".git/hooks") &&
              (build->policy->filesystem.allow_git_config.on ||
               add_named(build, &config, context->home, ".git/config"));
    for (size_t i = 0; ok && i < COUNT_OF(protected_names); i++)
        ok = protect_path(build, FS_RANK_NAME, protected_names[i], context->home,
                          protected_names[i]);
    for (size_t i = 0; ok && i < COUNT_OF(home_names); i++)
        ok = protect_path(build, FS_RANK_NAME, home_names[i], context->home, home_names[i]);
    for (size_t i = 0; ok && i < COUNT_OF(xdg_folders); i++) {
        text_format(in_home, sizeof in_home, ".config/%s", xdg_folders[i]);
        ok = protect_path(build, FS_RANK_NAME, xdg_folders[i], context->home, in_home) &&
             (!context_variable(context, "XDG_CONFIG_HOME") ||
              protect_path(build, FS_RANK_NAME, xdg_folders[i], context->config_home,
                           xdg_folders[i]));
    }
    return ok;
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
        if (!protect_path(build, FS_RANK_ALWAYS, "policy file", folder, "fence.jsonc") ||
            !protect_path(build, FS_RANK_ALWAYS, "policy file", folder, "fence.json"))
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

static bool protect_hooks(struct fs_build *build)
{
    AUTO_STRVEC struct strvec files = {0};
    agent_files_to_protect(build->context, build->repository.root, &files);
    bool ok = !files.failed || fail_memory(build->error);
    for (size_t i = 0; ok && i < files.count; i++)
        ok = protect_path(build, FS_RANK_ALWAYS, "settings with a picket hook", files.items[i], "");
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

bool fs_add_protected(struct fs_build *build)
{
    const char *workspace = find_workspace(build);
    return protect_picket(build) && protect_data_files(build) && protect_hooks(build) &&
           hide_proxy_credentials(build) && protect_home(build) &&
           protect_linked_git_settings(build) && protect_workspace(build, workspace) &&
           protect_repository(build, workspace);
}
