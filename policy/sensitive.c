#include "policy/sensitive.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"

/* Relative to the home folder, or absolute. */
static const char *const credentials[] = {
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".config/gh",
    ".config/gcloud",
    ".password-store",
    ".vault-token",
    ".local/share/keyrings",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    "Library/Keychains",
    NULL,
};

static const char *const start_up_files[] = {
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".profile",
    ".zshenv",
    ".zshrc",
    ".zprofile",
    ".zlogin",
    ".oh-my-zsh",
    ".config/fish",
    ".config/environment.d",
    ".config/autostart",
    ".config/systemd",
    ".config/git",
    ".gitconfig",
    ".vimrc",
    ".vim",
    ".config/nvim",
    ".emacs.d",
    ".tmux.conf",
    ".xprofile",
    ".local/share/applications",
    ".local/share/systemd",
    "Library/LaunchAgents",
    "/etc",
    "/private/etc",
    "/var/spool/cron",
    "/Library/LaunchDaemons",
    NULL,
};

static const char *const programs[] = {
    "bin",
    ".local/bin",
    ".cargo/bin",
    ".bun/bin",
    "go/bin",
    "/bin",
    "/sbin",
    "/lib",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/lib",
    "/opt/homebrew/bin",
    NULL,
};

static const struct {
    const char *holds;
    const char *const *paths;
    bool secret;
} kinds[] = {
    {"credentials", credentials, true},
    {"start-up settings", start_up_files},
    {"programs", programs},
};

static bool reaches(const struct fs_rules *rules, const struct fs_rule *rule, enum fs_access access,
                    const char *context)
{
    if (fs_covers(rule, context))
        return !fs_denial(rules, access, context, NULL);
    return path_within(rule->base, context) && !fs_denial(rules, access, rule->base, NULL);
}

bool sensitive_find(const struct fs_rules *rules, const struct fs_rule *rule, enum fs_access access,
                    const char *home, struct sensitive *found)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        found->holds = kinds[i].holds;
        if (access != FS_WRITE && !kinds[i].secret)
            continue;
        for (const char *const *name = kinds[i].paths; *name; name++)
            if ((*home || **name == '/') && path_join(found->path, home, *name) &&
                reaches(rules, rule, access, found->path))
                return true;
    }
    return false;
}

const char *sensitive_at(const struct context *context, const char *path, enum fs_access access,
                         bool inside)
{
    char home[PATH_MAX], known[PATH_MAX];
    sensitive_home(context, home);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (access != FS_WRITE && !kinds[i].secret)
            continue;
        for (const char *const *name = kinds[i].paths; *name; name++)
            if ((*home || **name == '/') && path_join(known, home, *name) &&
                (path_within(known, path) || (inside && path_within(path, known))))
                return kinds[i].holds;
    }
    return NULL;
}

void sensitive_home(const struct context *context, char home[PATH_MAX])
{
    home[0] = '\0';
    if (context->home[0])
        path_resolve(context->home, NULL, home);
}

bool sensitive_rule_is_written(const struct fs_rule *rule)
{
    return !(rule->flags & (FS_IMPLIED | FS_SANDBOX_PRIVATE)) && !rule->link_length &&
           rule->source.origin.line;
}
