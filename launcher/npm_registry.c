#include "launcher/npm_registry.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/npm_tokens.h"
#include "launcher/npmrc.h"
#include "policy/env_rules.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/domain_set.h"
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"
#define REGISTRY_VARIABLE "npm_config_registry="

/* A file that only a secret's maskFiles denies is shown as a copy. */
static bool is_hidden(const struct ruleset *ruleset, const char *path)
{
    char resolved[PATH_MAX];
    struct verdict verdict = fs_check(ruleset->filesystem, FS_READ, path, resolved);
    bool replaced = false;
    FS_EACH (deny, ruleset->filesystem, FS_DENY_READ, FS_DENY_READ) {
        if (!fs_applies(ruleset->filesystem, deny, resolved, NULL))
            continue;
        if (!(deny->flags & FS_REPLACED))
            return !verdict_allows(&verdict);
        replaced = true;
    }
    return !verdict_allows(&verdict) && !(replaced && fs_platform.shows_masked_copies);
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_public(const struct npmrc_setting *setting)
{
    const char *host = memmem(setting->value, setting->value_size, "//", 2);
    char name[256];
    return host &&
           text_format(name, sizeof name, "%.*s", (int)strcspn(host + 2, "/\"'" BLANKS),
                       host + 2) &&
           text_ends(name, ".npmjs.org");
}

/* Adds the keys, `registry` or `@scope:registry`, that the file sets to another registry. */
static void read_registry_keys(const char *path, struct strvec *keys)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    struct npmrc_setting setting;
    if (!file_read(path, NPMRC_MAX_BYTES, &text, &ignored) || !text.size)
        return;
    for (const char *at = text.data; npmrc_next(&at, &setting);)
        if (!setting.commented && !is_public(&setting) &&
            (npmrc_key_is(&setting, "registry") ||
             (*setting.key == '@' && npmrc_key_ends(&setting, ":registry"))))
            strvec_printf(keys, "%.*s", (int)setting.key_size, setting.key);
}

static bool inherits_registry(const struct ruleset *ruleset)
{
    static const char *const names[] = {"npm_config_registry", "NPM_CONFIG_REGISTRY"};
    AUTO_ENV_RULES struct env_rules rules = {0};
    struct error ignored;
    if (!env_rules_build(&rules, ruleset->policy, &ruleset->context, &ignored))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = context_variable(&ruleset->context, names[i]);
        if (value && *value && env_check(&rules, names[i]).outcome == VERDICT_ALLOW)
            return true;
    }
    return false;
}

static void add_known_keys(const struct ruleset *ruleset, struct strvec *keys)
{
    const struct rule_list *set = &ruleset->policy->env.set;
    char path[PATH_MAX];
    if (path_join(path, ruleset->filesystem->project, ".npmrc") && is_file(path) &&
        !is_hidden(ruleset, path))
        read_registry_keys(path, keys);
    for (size_t i = 0; i < set->count; i++)
        if (strncasecmp(set->items[i].text, REGISTRY_VARIABLE, strlen(REGISTRY_VARIABLE)) == 0)
            strvec_add(keys, "registry");
    if (inherits_registry(ruleset))
        strvec_add(keys, "registry");
}

void npm_registry_warn_if_hidden(const struct ruleset *ruleset, const struct sink *sink)
{
    AUTO_STRVEC struct strvec hidden = {0};
    AUTO_STRVEC struct strvec known = {0};
    char path[PATH_MAX];
    if (!ruleset->policy->network.allowed_domains.count || !ruleset->context.home[0] ||
        !path_join(path, ruleset->context.home, ".npmrc") || !is_file(path) ||
        !is_hidden(ruleset, path))
        return;
    read_registry_keys(path, &hidden);
    if (hidden.count)
        add_known_keys(ruleset, &known);
    for (size_t i = 0; i < hidden.count; i++) {
        if (strvec_has(&known, hidden.items[i]))
            continue;
        sink_warn(sink,
                  "~/.npmrc is hidden, so npm will use the public registry instead of the one set "
                  "there; copy its %sregistry line to the project's .npmrc, or show the file and "
                  "its tokens with: picket allow read '~/.npmrc'",
                  hidden.items[i][0] == '@' ? "@scope:" : "");
        return;
    }
}

/* Whether a secret for that host has the command see a placeholder in some .npmrc. */
static bool is_masked(const struct policy_secrets *secrets, const struct host *host)
{
    for (size_t i = 0; i < secrets->count; i++) {
        const struct policy_secret *secret = &secrets->items[i];
        struct domain_pattern pattern;
        struct error ignored;
        bool masks = false;
        for (size_t j = 0; j < secret->mask_files.count; j++)
            masks |= text_ends(secret->mask_files.items[j].text, ".npmrc");
        for (size_t j = 0; masks && j < secret->hosts.count; j++)
            if (domain_pattern_parse(&pattern, secret->hosts.items[j].text, &ignored) &&
                domain_pattern_covers(&pattern, host))
                return true;
    }
    return false;
}

void npm_registry_warn_of_tokens(const struct ruleset *ruleset, const struct sink *sink)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX];
    struct npmrc_setting setting;
    struct error ignored;
    if (!ruleset->policy->packages.read_only.on || npm_tokens_file(ruleset->policy) ||
        !ruleset->context.home[0] || !path_join(path, ruleset->context.home, ".npmrc") ||
        !is_file(path) || is_hidden(ruleset, path) ||
        !file_read(path, NPMRC_MAX_BYTES, &text, &ignored) || !text.size)
        return;
    for (const char *at = text.data; npmrc_next(&at, &setting);) {
        const char *key = setting.key;
        struct host host;
        if (setting.commented || !npmrc_is_credential(&setting) || !text_starts(key, "//") ||
            !host_parse(&host, key + 2, strcspn(key + 2, "/:"), &ignored) ||
            is_masked(&ruleset->policy->secrets, &host))
            continue;
        sink_warn(sink,
                  "the command can read the token for %s in ~/.npmrc; give it a secret with "
                  "maskFiles, as docs/reference/packages.md shows",
                  host.text);
        return;
    }
}
