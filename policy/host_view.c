#include "policy/host_view.h"

#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_set.h"

bool host_view_in_sandbox(const struct place *place)
{
    return text_equal(place_variable(place, "FENCE_SANDBOX"), "1");
}

bool host_view_take(struct plan *plan, struct error *error)
{
    const struct fs_rule shown = fs_implied(FS_SHOW, FS_RANK_NAME, "default", NULL);
    if (host_view_in_sandbox(&plan->place))
        return true;
    for (const char *const *folder = fs_platform.scratch_folders; *folder; folder++)
        if (!fs_set_add(plan->filesystem, &shown, *folder, (struct fs_glob){0}, error))
            return false;
    return fs_set_sort(plan->filesystem, error);
}
