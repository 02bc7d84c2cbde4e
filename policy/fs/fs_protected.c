#include "policy/fs/fs_protected.h"

#include "base/path.h"
#include "base/text.h"

const char *const fs_policy_names[] = {"fence.jsonc", "fence.json"};

bool fs_protect_as(struct fs_build *build, const struct fs_rule *model, const char *folder,
                   const char *name)
{
    char path[PATH_MAX];
    return !folder[0] || !path_join(path, folder, name) ||
           fs_set_add_resolved(build->rules, model, path, (struct fs_glob){0}, build->error);
}

bool fs_protect_path(struct fs_build *build, unsigned rank, const char *what, const char *folder,
                     const char *name)
{
    struct fs_rule model = fs_implied(FS_DENY_WRITE, rank, FS_PROTECTED, what);
    return fs_protect_as(build, &model, folder, name);
}

bool fs_protect_under(struct fs_build *build, const struct fs_rule *model, const char *folder,
                      const char *prefix, const char *pattern)
{
    char whole[256];
    text_format(whole, sizeof whole, "%s%s", prefix, pattern);
    return fs_set_add_pattern(build->rules, model, folder, whole, build->error);
}

void fs_protect_mark_if_managed(const struct fs_build *build, struct fs_rule *model)
{
    const struct opt_bool *allowed = &build->policy->filesystem.allow_git_config;
    if (allowed->origin.managed)
        model->source.origin = allowed->origin;
}
