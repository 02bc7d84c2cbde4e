#include "policy/host_view.h"

#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_set.h"

bool host_view_in_sandbox(const struct context *context)
{
    return text_equal(context_variable(context, "FENCE_SANDBOX"), "1");
}

bool host_view_take(struct ruleset *ruleset, struct error *error)
{
    const struct fs_rule shown = fs_implied(FS_SHOW, FS_RANK_NAME, "default", NULL);
    if (host_view_in_sandbox(&ruleset->context))
        return true;
    for (const char *const *folder = fs_platform.scratch_folders; *folder; folder++)
        if (!fs_set_add(ruleset->filesystem, &shown, *folder, (struct fs_glob){0}, error))
            return false;
    return fs_set_sort(ruleset->filesystem, error);
}
