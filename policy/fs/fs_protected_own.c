/* Protects what picket itself relies on: its program, policies, state, logs, hooks and secrets. */
#include "policy/fs/fs_protected.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/fs/agent_files.h"
#include "policy/net/proxy_url.h"

static bool protect_discovery(struct fs_build *build)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, build->context->cwd);
    do {
        for (size_t i = 0; i < FS_POLICY_NAME_COUNT; i++)
            if (!fs_protect_path(build, FS_RANK_ALWAYS, "policy file", folder, fs_policy_names[i]))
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
        ok = fs_protect_path(build, FS_RANK_ALWAYS, fixed[i][0], fixed[i][1], fixed[i][2]);
    for (size_t i = 0; ok && i < policy->source_count; i++)
        ok = policy->sources[i].kind == SOURCE_TEMPLATE ||
             fs_protect_path(build, FS_RANK_ALWAYS, "policy file", context->cwd,
                             policy->sources[i].name);
    for (size_t i = 0; ok && i < policy->other_files.count; i++)
        ok = fs_protect_path(build, FS_RANK_ALWAYS, "policy file",
                             policy->other_files.items[i].text, "");
    return ok;
}

static bool protect_named(struct fs_build *build, const char *what, const char *file)
{
    char path[PATH_MAX];
    return !file || !*file ||
           (context_expand(build->context, file, path, build->error) &&
            fs_protect_path(build, FS_RANK_ALWAYS, what, path, ""));
}

/* The logs of earlier days lie beside the current one, with the date appended to the name. */
static bool protect_audit_days(struct fs_build *build, const char *file)
{
    AUTO_BUFFER struct buffer pattern = {0};
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FS_PROTECTED, "audit log");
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
    struct fs_rule model =
        fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FS_PROTECTED, "shell snapshot");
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
        ok = fs_protect_path(build, FS_RANK_ALWAYS, "settings with a picket hook", files.items[i],
                             "");
    for (size_t i = 0; ok && i < sessions.count; i++)
        ok = protect_snapshots(build, sessions.items[i]);
    return ok;
}

static bool hide_proxy_credentials(struct fs_build *build)
{
    AUTO_STRVEC struct strvec files = {0};
    struct fs_rule model =
        fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FS_PROTECTED, "policy file with a proxy password");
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
    struct fs_rule ca = fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, FS_PROTECTED, "trusted CA");
    struct fs_rule source =
        fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FS_PROTECTED, "file with a secret");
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
    struct fs_rule model =
        fs_implied(FS_DENY_READ, FS_RANK_ALWAYS, FS_PROTECTED, "picket's history");
    const char *const stores[][2] = {{context->state, HISTORY_FOLDER},
                                     {context->home, ".local/state/picket/" HISTORY_FOLDER}};
    char paths[COUNT_OF(stores)][PATH_MAX] = {""};
    model.flags |= FS_HISTORY;
    for (size_t i = 0; build->platform->has_history && i < COUNT_OF(stores); i++) {
        if (!stores[i][0][0] || !path_join(paths[i], stores[i][0], stores[i][1]) ||
            (i && text_equal(paths[i], paths[0])))
            continue;
        if (!fs_protect_as(build, &model, stores[i][0], stores[i][1]))
            return false;
    }
    return true;
}

bool fs_protect_own_files(struct fs_build *build)
{
    return protect_picket(build) && protect_data_files(build) && protect_hooks(build) &&
           hide_proxy_credentials(build) && protect_secrets(build) && hide_history(build);
}
