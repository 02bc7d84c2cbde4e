#include "base/path_alias.h"

/* Linux has none. */
// NOLINTNEXTLINE(readability-non-const-parameter): macOS writes to it
bool path_alias_resolve(char path[PATH_MAX])
{
    (void)path;
    return true;
}
