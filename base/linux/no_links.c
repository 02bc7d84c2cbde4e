#include "base/linux/no_links.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

struct descriptor_name own_descriptor_name(int fd)
{
    struct descriptor_name name;
    text_format(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

static int open_short_path(int root, const char *path, size_t length)
{
    char copy[PATH_MAX] = "/";
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    if (length > 1) {
        memcpy(copy, path, length);
        copy[length] = '\0';
    }
    const char *name = root == AT_FDCWD ? copy : copy[1] ? copy + 1 : ".";
    return (int)syscall(SYS_openat2, root, name, &how, sizeof how);
}

/* A long path is opened in pieces, each from the folder that the one before it reached. */
int open_without_links(int root, const char *path, size_t length)
{
    AUTO_FD int reached = -1;
    while (length >= PATH_MAX) {
        const char *cut = memrchr(path + 1, '/', PATH_MAX - 1);
        if (!cut) {
            errno = ENAMETOOLONG;
            return -1;
        }
        if ((root = open_short_path(root, path, (size_t)(cut - path))) < 0)
            return -1;
        fd_close(&reached);
        reached = root;
        length -= (size_t)(cut - path);
        path = cut;
    }
    return open_short_path(root, path, length);
}
