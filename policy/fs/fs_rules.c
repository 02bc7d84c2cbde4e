/* Builds the rules: the policy's entries, then what they imply. */
#include "policy/fs/fs_build.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/fs/fs_macos.h"
#include "policy/fs/fs_protected.h"
#include "policy/fs/fs_scan.h"
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct fs_platform macos = FS_PLATFORM_MACOS;

/* Under the home folder. None of them holds credentials. */
static const char *const toolchains[] = {
    "{.nvm,.fnm,.volta,.n,.bun/bin,.deno/bin,.pyenv,.rbenv,.rvm,.asdf,.sdkman,.rustup}",
    "{.cargo/bin,go/bin,go/pkg,.go,bin,.nix-profile}",
    ".local/{bin,lib,pipx,share/fnm,share/mise,share/pipx,share/uv/python,share/uv/tools}",
};

/* What a linked worktree shares with the main one. The main worktree's HEAD and index are not made
 * writable, but `git gc` locks each worktree's HEAD to expire its reflog. */
static const char shared_by_worktrees[] =
    "{objects,refs,logs,reftable,lfs,rr-cache,packed-refs*,shallow*,gc.*,info/refs*,"
    "HEAD.lock*,worktrees/*/{HEAD.lock,logs}}";

static bool add_patterns(struct fs_build *build, const struct fs_rule *model, const char *folder,
                         const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count && patterns[i]; i++)
        if (!fs_set_add_pattern(build->rules, model, folder, patterns[i], build->error))
            return false;
    return true;
}

static bool add_plain(struct fs_build *build, const struct fs_rule *model, const char *path)
{
    return fs_set_add(build->rules, model, path, (struct fs_glob){0}, build->error);
}

static bool add_private_grants(struct fs_build *build)
{
    const struct policy_devices *devices = &build->policy->devices;
    struct fs_rule model = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "default", NULL);
    model.flags |= FS_SANDBOX_PRIVATE;
    bool ok = add_patterns(build, &model, "/", build->platform->scratch_folders, SIZE_MAX) &&
              add_patterns(build, &model, "/", build->platform->always_writable, SIZE_MAX);
    model.field = "devices.allow";
    for (size_t i = 0; ok && i < devices->allow.count; i++) {
        model.source = devices->allow.items[i];
        ok = add_patterns(build, &model, "/dev", &model.source.text, 1);
    }
    model.field = "devices.mode";
    model.source = devices->mode;
    return ok && (!text_equal(devices->mode.text, "host") || add_plain(build, &model, "/dev"));
}

static bool add_system_paths(struct fs_build *build)
{
    const struct policy_filesystem *section = &build->policy->filesystem;
    struct fs_rule model = fs_implied(FS_ALLOW_READ, FS_RANK_NAME, "default", NULL);
    struct fs_rule wsl = fs_implied(FS_ALLOW_EXECUTE, FS_RANK_NAME, "filesystem.wslInterop", NULL);
    bool on_wsl = access("/proc/sys/fs/binfmt_misc/WSLInterop", F_OK) == 0;
    if (section->wsl_interop.set && !section->wsl_interop.on && on_wsl)
        wsl = fs_implied(FS_DENY_READ, FS_RANK_NAME, "filesystem.wslInterop", "false");
    if (section->wsl_interop.origin.managed)
        wsl.source.origin = section->wsl_interop.origin;
    if ((on_wsl || section->wsl_interop.on) && !add_plain(build, &wsl, "/init"))
        return false;
    if (!build->rules->reads_need_grant || section->strict_deny_read.on)
        return true;
    return add_patterns(build, &model, "/", build->platform->system_paths, SIZE_MAX) &&
           (!build->home[0] ||
            add_patterns(build, &model, build->context->home, toolchains, COUNT_OF(toolchains)));
}

/* A program reads and rewrites the user's keychain files itself. The service only holds their keys.
 */
static bool add_keychain(struct fs_build *build)
{
    const char *const *system = build->platform->keychain_paths;
    struct fs_rule read = fs_implied(FS_ALLOW_READ, FS_RANK_NAME, "macos.allowKeychain", "true");
    struct fs_rule write = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "macos.allowKeychain", "true");
    if (!system || !build->policy->macos.allow_keychain.on)
        return true;
    if (!add_patterns(build, &read, "/", system, SIZE_MAX))
        return false;
    return !build->home[0] ||
           (fs_set_add_pattern(build->rules, &read, build->home,
                               "Library/Preferences/com.apple.security*.plist", build->error) &&
            fs_set_add_pattern(build->rules, &write, build->home, "Library/Keychains",
                               build->error));
}

struct shown {
    const struct fs_rules *rules;
    struct strvec paths;
};

/* A scratch folder itself stays private, even if a rule names it. */
static bool collect_shown(void *context, enum fs_found what, const struct fs_rule *rule,
                          const char *path)
{
    struct shown *shown = context;
    (void)rule;
    for (const char *const *folder = fs_platform.scratch_folders; *folder; folder++)
        if (what == FS_FOUND_MATCH && path_within(path, *folder) && !text_equal(path, *folder))
            strvec_add(&shown->paths, path);
    return true;
}

/* The folders that the user works in, and paths that a grant names, are the host's even if they lie
 * under /tmp. */
static bool add_shown(struct fs_build *build)
{
    const struct fs_repository *repository = &build->repository;
    struct fs_rule model = fs_implied(FS_SHOW, FS_RANK_NAME, "default", NULL);
    struct shown shown = {build->rules, {0}};
    struct fs_scan scan = {.shallow = true, .found = collect_shown, .context = &shown};
    const char *const folders[] = {build->context->cwd,
                                   build->rules->start,
                                   build->home,
                                   repository->root,
                                   repository->links_back ? repository->gitdir : "",
                                   repository->links_back ? repository->common : ""};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (access(folders[i], F_OK) == 0)
            collect_shown(&shown, FS_FOUND_MATCH, NULL, folders[i]);
    FS_EACH (grant, build->rules, FS_ALLOW_WRITE, FS_ALLOW_SOCKET)
        if (!(grant->flags & FS_SANDBOX_PRIVATE) &&
            fs_is_sandbox_private(build->rules, grant->base))
            scan.effects |= 1U << grant->effect;
    if (fs_tmp_is_shared(build))
        strvec_add(&shown.paths, "/tmp");
    bool ok = fs_scan(build->rules, &scan, build->error) &&
              (!shown.paths.failed || fail_memory(build->error));
    for (size_t i = 0; ok && i < shown.paths.count; i++)
        ok = add_plain(build, &model, shown.paths.items[i]);
    strvec_free(&shown.paths);
    return ok;
}

/* Whoever may write a worktree or a submodule may commit in it, as with any other checkout. */
static bool add_gitdir_grants(struct fs_build *build)
{
    const struct fs_repository *repository = &build->repository;
    struct fs_rule write = fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, "default", "gitdir");
    struct fs_rule read = fs_implied(FS_ALLOW_READ, FS_RANK_NAME, "default", "gitdir");
    char index[PATH_MAX];
    if (!repository->links_back || !path_join(index, repository->root, ".git/index"))
        return true;
    struct verdict verdict = fs_judge(build->rules, FS_WRITE, index, NULL);
    if (!verdict_allows(&verdict))
        return true;
    if (!add_plain(build, &write, repository->gitdir))
        return false;
    /* Without allowGitConfig the config is protected, and only the broker's checked save works. */
    const char *const shared[] = {shared_by_worktrees, "config{,.lock}"};
    return !repository->common[0] ||
           (add_plain(build, &read, repository->common) &&
            add_patterns(build, &write, repository->common, shared, COUNT_OF(shared)));
}

/* Detects a case-insensitive filesystem by looking the folder up with its last letter's case
 * flipped. */
static bool ignores_case(const char *folder)
{
    char other[PATH_MAX];
    struct stat one, two;
    text_copy(other, sizeof other, folder);
    for (size_t i = strlen(other); i-- > 0;) {
        if ((other[i] | 0x20) < 'a' || (other[i] | 0x20) > 'z')
            continue;
        other[i] ^= 0x20;
        return lstat(other, &two) == 0 && lstat(folder, &one) == 0 && one.st_dev == two.st_dev &&
               one.st_ino == two.st_ino;
    }
    return false;
}

static bool fold_denies(struct fs_build *build)
{
    struct fs_rules *rules = build->rules;
    /* A project may be on a case-sensitive volume of its own. */
    if (build->platform->ignores_case || ignores_case(build->context->cwd) ||
        ignores_case(build->home))
        for (size_t i = 0; i < rules->count; i++)
            rules->items[i].flags |= rules->items[i].effect <= FS_DENY_WRITE ? FS_FOLD : 0;
    return true;
}

static bool add_link_targets(struct fs_build *build)
{
    struct fs_scan scan = {.effects = 1U << FS_DENY_READ | 1U << FS_DENY_WRITE, .shallow = true};
    return fs_scan(build->rules, &scan, build->error);
}

static bool find_roots(struct fs_build *build)
{
    struct fs_rules *rules = build->rules;
    const char *cwd = build->context->cwd;
    if (!fs_roots_find(&build->roots, build->policy, cwd, build->home, &rules->arena))
        return fail_memory(build->error);
    bool at_root = text_equal(build->policy->workspace.text, "project");
    rules->project = arena_text(&rules->arena, build->roots.project);
    rules->start = at_root ? rules->project : arena_text(&rules->arena, cwd);
    return (rules->project && rules->start) || fail_memory(build->error);
}

static bool add_git_keys(struct fs_build *build)
{
    const struct rule_list *keys = &build->policy->filesystem.allow_git_config_keys;
    for (size_t i = 0; i < keys->count; i++)
        strvec_add(&build->rules->git_keys, keys->items[i].text);
    return !build->rules->git_keys.failed || fail_memory(build->error);
}

static bool sort_rules(struct fs_build *build)
{
    return fs_set_sort(build->rules, build->error);
}

static bool add_protections(struct fs_build *build)
{
    return fs_protect_own_files(build) && fs_protect_home(build) && fs_protect_trees(build);
}

/* Every stage that queries the rules must come after a sort. */
static bool (*const stages[])(struct fs_build *) = {
    find_roots,
    fs_anchors_init,
    fs_add_entries,
    fs_add_private_caches,
    add_private_grants,
    add_system_paths,
    add_keychain,
    sort_rules,
    fs_add_user_git_files,
    add_shown,
    sort_rules,
    add_gitdir_grants,
    sort_rules,
    add_protections,
    fold_denies,
    sort_rules,
    add_link_targets,
    fs_anchors_prune,
    add_git_keys,
};

static struct fs_rules *build_rules(const struct policy *policy, const struct context *context,
                                    const struct fs_platform *platform, bool protect,
                                    struct error *error)
{
    const struct policy_filesystem *section = &policy->filesystem;
    struct fs_build build = {calloc(1, sizeof *build.rules), policy, context, platform,
                             .error = error};
    if (!build.rules) {
        error_set(error, "out of memory");
        return NULL;
    }
    build.rules->reads_need_grant = section->default_deny_read.on || section->strict_deny_read.on;
    build.rules->share_tmp = section->share_tmp.on;
    build.rules->cwd = build.rules->known[0] = context->cwd;
    if (context->home[0] && path_resolve(context->home, NULL, build.home) == 0)
        build.rules->known[1] = build.home;
    fs_repository_find(context->cwd, &build.repository);
    for (size_t i = 0; i < COUNT_OF(stages) && (protect || stages[i] != add_gitdir_grants); i++) {
        if (!stages[i](&build)) {
            fs_rules_free(build.rules);
            return NULL;
        }
    }
    build.rules->known[0] = build.rules->known[1] = NULL;
    return build.rules;
}

struct fs_rules *fs_rules_build(const struct policy *policy, const struct context *context,
                                struct error *error)
{
    return build_rules(policy, context, &fs_platform, true, error);
}

struct fs_rules *fs_rules_build_for_macos(const struct policy *policy,
                                          const struct context *context, struct error *error)
{
    return build_rules(policy, context, &macos, true, error);
}

struct fs_rules *fs_rules_build_unprotected(const struct policy *policy,
                                            const struct context *context, struct error *error)
{
    return build_rules(policy, context, &fs_platform, false, error);
}
