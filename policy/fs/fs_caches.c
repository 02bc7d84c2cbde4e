/* The rules that packages.privateCaches implies. */
#include "policy/fs/fs_build.h"

#include "policy/packages/cache_ledger.h"

/* Under the home folder: the caches from which the user's own installs take code. */
static const char *const user_caches[] = {
    "{.npm,.bun/install/cache,.yarn/berry,.local/share/pnpm/store,Library/pnpm/store}",
    "{.cargo/registry,.cargo/git,go/pkg,.bundle/cache,.m2/repository,.nuget/packages}",
    "{.cache,Library/Caches}/{pip,uv,pypoetry,pnpm,yarn,Yarn,node,node-gyp,go-build}",
};

bool fs_add_private_caches(struct fs_build *build)
{
    const struct opt_bool *setting = &build->policy->packages.private_caches;
    struct fs_rule grant =
        fs_implied(FS_ALLOW_WRITE, FS_RANK_NAME, PACKAGES_PRIVATE_CACHES, "true");
    struct fs_rule deny =
        fs_implied(FS_DENY_WRITE, FS_RANK_ALWAYS, PACKAGES_PRIVATE_CACHES, "true");
    char folder[PATH_MAX];
    if (!setting->on)
        return true;
    deny.source.origin = setting->origin;
    if (!private_caches_folder(build->context, build->rules->project, folder, build->error) ||
        !fs_set_add(build->rules, &grant, folder, (struct fs_glob){0}, build->error))
        return false;
    for (size_t i = 0; i < COUNT_OF(user_caches); i++)
        if (!fs_set_add_pattern(build->rules, &deny, build->home, user_caches[i], build->error))
            return false;
    return true;
}
