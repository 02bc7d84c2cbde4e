/* The aliases of macOS:
 *
 *     /.nofollow/PATH, /.resolve/FLAGS/PATH   PATH, looked up under restrictions
 *     /.vol/DEVICE/INODE                      a file by its numbers
 *     /System/Volumes/Data/Users              /Users, and likewise for each firmlink */
#include "base/path_alias.h"

#include "base/darwin/kernel_path.h"
#include "base/text.h"
#include <string.h>
#include <strings.h>

#define DATA_VOLUME "/System/Volumes/Data/"

/* How many components follow `prefix`, or -1 if the path doesn't start with it. */
static int depth_below(const char *path, const char *prefix)
{
    size_t length = strlen(prefix);
    int depth = 0;
    if (!text_starts(path, prefix) || (path[length] && path[length] != '/'))
        return -1;
    for (const char *rest = path + length; *rest; rest++)
        depth += *rest == '/';
    return depth;
}

bool path_alias_resolve(char path[PATH_MAX])
{
    char plain[PATH_MAX];
    int in_resolve = depth_below(path, "/.resolve"), in_vol = depth_below(path, "/.vol");
    if (in_resolve == 0 || in_vol == 0 || in_vol == 1)
        return false;
    if (in_resolve == 1 || text_equal(path, "/.nofollow"))
        text_copy(path, PATH_MAX, "/");
    else if ((in_vol == 2 || strncasecmp(path, DATA_VOLUME, strlen(DATA_VOLUME)) == 0) &&
             kernel_path(path, plain))
        text_copy(path, PATH_MAX, plain);
    return true;
}
