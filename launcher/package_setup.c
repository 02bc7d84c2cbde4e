#include "launcher/package_setup.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "base/tree.h"
#include "policy/net/net_rules.h"
#include "policy/packages/cache_ledger.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Most other tools follow XDG_CACHE_HOME. npm and pnpm read either letter case. */
static const char *const cache_variables[][2] = {
    {"XDG_CACHE_HOME", "cache"},
    {"npm_config_cache", "npm"},
    {"NPM_CONFIG_CACHE", "npm"},
    {"PNPM_HOME", "pnpm"},
    {"pnpm_config_store_dir", "pnpm/store"},
    {"YARN_GLOBAL_FOLDER", "yarn"},
    {"BUN_INSTALL_CACHE_DIR", "bun"},
    {"PIP_CACHE_DIR", "pip"},
    {"UV_CACHE_DIR", "uv"},
    {"POETRY_CACHE_DIR", "poetry"},
    {"CARGO_HOME", "cargo"},
    {"GOPATH", "go"},
    {"GOMODCACHE", "go/pkg/mod"},
    {"GOCACHE", "go-build"},
    {"BUNDLE_USER_CACHE", "bundler"},
    {"NUGET_PACKAGES", "nuget"},
};

bool package_setup_variables(const struct ruleset *ruleset, struct strvec *variables,
                             struct error *error)
{
    char folder[PATH_MAX];
    if (!ruleset->policy->packages.private_caches.on)
        return true;
    if (!private_caches_folder(&ruleset->context, ruleset->project, folder, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(cache_variables); i++)
        strvec_printf(variables, "%s=%s/%s", cache_variables[i][0], folder, cache_variables[i][1]);
    /* Maven splits this one at spaces. */
    if (!strchr(folder, ' '))
        strvec_printf(variables, "MAVEN_ARGS=-Dmaven.repo.local=%s/maven", folder);
    return true;
}

/* Whatever a sandbox has left under that name, the result is a real folder. Returns -1 on failure.
 */
static int open_own_folder(int parent, const char *name)
{
    (void)unlinkat(parent, name, 0);
    if (mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Cargo keeps its caches beside its settings, so the new home gets a symlink to those. It reads
 * ~/.cargo/config.toml anyway for a project under the home folder, and would merge it twice. */
static bool link_cargo_settings(const struct ruleset *ruleset, int caches, struct error *error)
{
    const struct context *context = &ruleset->context;
    const char *own = context_variable(context, "CARGO_HOME");
    char settings[PATH_MAX], above[PATH_MAX];
    AUTO_FD int cargo = open_own_folder(caches, "cargo");
    if (cargo < 0)
        return fail_errno(error, "can't make cargo's private cache");
    (void)unlinkat(cargo, "config.toml", 0);
    if (!context_expand(context, own ? own : "~/.cargo", settings, error))
        return false;
    path_resolve(settings, NULL, above);
    bool found_anyway = text_equal(path_base(above), ".cargo") && path_up(above) &&
                        path_within(context->cwd, above);
    return found_anyway || !path_join(settings, settings, "config.toml") ||
           access(settings, F_OK) != 0 || symlinkat(settings, cargo, "config.toml") == 0 ||
           errno == EEXIST || fail_errno(error, "can't link cargo's settings");
}

/* The rename comes first, so that nothing is used again even if some of it can't be deleted. */
static bool empty_caches(const char *folder, int ledger, struct error *error)
{
    char discarded[PATH_MAX];
    if (!text_format(discarded, sizeof discarded, "%s.discarded", folder))
        return fail(error, "the path of the private caches is too long");
    tree_remove(discarded);
    if ((rename(folder, discarded) != 0 && errno != ENOENT) || ftruncate(ledger, 0) != 0)
        return fail_errno(error, "can't empty %s; delete it and %s", folder, discarded);
    tree_remove(discarded);
    return true;
}

static bool prepare_caches(const struct ruleset *ruleset, const struct malware_list *malware,
                           const struct sink *sink, struct error *error)
{
    AUTO_BUFFER struct buffer why = {0};
    const struct cache_check check = {&ruleset->context, ruleset->project,
                                      net_rules_packages(ruleset->network), malware};
    char folder[PATH_MAX], parent[PATH_MAX];
    AUTO_FD int ledger = cache_ledger_open(check.context, check.project, error);
    if (ledger < 0 || !private_caches_folder(check.context, check.project, folder, error))
        return false;
    if (flock(ledger, LOCK_EX) != 0)
        return fail_errno(error, "can't lock the record of the private caches");
    if (!cache_ledger_check(ledger, &check, &why, error))
        return false;
    if (why.size) {
        sink_warn(sink, "emptying this project's private caches: %s", why.data);
        if (!empty_caches(folder, ledger, error))
            return false;
    }
    text_copy(parent, sizeof parent, folder);
    if (path_up(parent) && !file_make_folders(parent, 0700, error))
        return false;
    AUTO_FD int caches = open_own_folder(AT_FDCWD, folder);
    return caches >= 0 ? link_cargo_settings(ruleset, caches, error)
                       : fail_errno(error, "can't make the private caches in %s", folder);
}

bool package_setup_prepare(const struct ruleset *ruleset, const struct sink *sink,
                           struct error *error)
{
    AUTO_MALWARE_LIST struct malware_list malware = {0};
    const struct policy_packages *section = &ruleset->policy->packages;
    if (section->block_malware.on && (!malware_list_open(&malware, &ruleset->context, error) ||
                                      !malware_list_report(&malware, sink, error)))
        return false;
    return !section->private_caches.on || prepare_caches(ruleset, &malware, sink, error);
}
