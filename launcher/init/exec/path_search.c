#include "launcher/init/exec/path_search.h"

#include "base/text.h"
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Finds the first folder of PATH in which the name is not plainly missing. */
static bool find_first_candidate(const char *name, char out[PATH_MAX])
{
    struct stat status;
    for (const char *folder = getenv("PATH"); folder;) {
        int length = (int)strcspn(folder, ":");
        if (!length || !text_format(out, PATH_MAX, "%.*s/%s", length, folder, name))
            return false;
        if (stat(out, &status) == 0 || errno != ENOENT)
            return true;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return false;
}

/* Whatever is unusual, such as a file that can't be executed, is left to execvp's own search. */
void path_search_exec(char *const *arguments)
{
    char path[PATH_MAX];
    if (*arguments[0] && !strchr(arguments[0], '/') && find_first_candidate(arguments[0], path))
        execv(path, arguments);
    execvp(arguments[0], arguments);
}
