/* base/darwin/kernel_path.h on Linux. The test gives each alias a symlink in a folder, with colons
 * for the slashes of its name. */
#include "base/darwin/kernel_path.h"

#include "base/text.h"
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define FOLDER "/tmp/fake-macos/aliases/"

bool kernel_path(const char *path, char out[PATH_MAX])
{
    char link[PATH_MAX];
    if (!text_format(link, sizeof link, FOLDER "%s", path))
        return false;
    for (char *at = link + strlen(FOLDER); *at; at++)
        *at = (char)(*at == '/' ? ':' : tolower((unsigned char)*at));
    ssize_t length = readlink(link, out, PATH_MAX - 1);
    if (length > 0)
        out[length] = '\0';
    return length > 0;
}
