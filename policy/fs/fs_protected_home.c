/* Protects the start-up files, settings and credentials in the home folder. */
#include "policy/fs/fs_protected.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include "policy/fs/credentials.h"
#include <string.h>

/* `name` is relative to the home folder. What lies in .config is protected in $XDG_CONFIG_HOME
 * too. */
static bool protect_in_home(struct fs_build *build, unsigned rank, const char *name)
{
    const struct context *context = build->context;
    const char *in_config = text_starts(name, ".config/") ? name + strlen(".config/") : NULL;
    const char *what = in_config ? in_config : name;
    return fs_protect_path(build, rank, what, context->home, name) &&
           (!in_config || !context_variable(context, "XDG_CONFIG_HOME") ||
            fs_protect_path(build, rank, what, context->config_home, in_config));
}

static bool protect_home_rows(struct fs_build *build, enum autorun_guard guard, unsigned rank)
{
    AUTORUN_EACH (row)
        if (row->guard == guard && row->places & AUTORUN_HOME &&
            !protect_in_home(build, rank, row->path))
            return false;
    return true;
}

static bool protect_autorun_files(struct fs_build *build)
{
    struct fs_rule config = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FS_PROTECTED, ".git/config");
    fs_protect_mark_if_managed(build, &config);
    return protect_in_home(build, FS_RANK_NAME, ".git/hooks") &&
           (build->policy->filesystem.allow_git_config.on ||
            fs_protect_as(build, &config, build->context->home, ".git/config")) &&
           protect_home_rows(build, AUTORUN_ALWAYS, FS_RANK_NAME);
}

static bool protect_credentials(struct fs_build *build)
{
    char path[PATH_MAX];
    for (const struct credential *row = credentials; row < credentials + credential_count; row++) {
        if (credential_path(row, build->context->home, path) &&
            !fs_protect_path(build, FS_RANK_HOME, row->entry, path, ""))
            return false;
        if (credential_moved_path(row, build->context, path) &&
            !fs_protect_path(build, FS_RANK_HOME, row->entry, path, ""))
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
    struct fs_rule model = fs_implied(FS_EXCEPT_WRITE, FS_RANK_HOME, FS_PROTECTED, "granted");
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
    struct fs_rule model = fs_implied(FS_DENY_WRITE, FS_RANK_NAME, FS_PROTECTED, "git");
    const char *folder = build->context->config_home;
    return !folder[0] || fs_protect_under(build, &model, folder, "", "git/*");
}

bool fs_protect_home(struct fs_build *build)
{
    return protect_autorun_files(build) && protect_linked_git_settings(build) &&
           limit_home_grant(build);
}
