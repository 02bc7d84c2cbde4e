#include "launcher/init/broker/long_path.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/broker/target.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

static int find_name_in(int parent, int child, char name[NAME_MAX + 1])
{
    struct stat wanted, status;
    AUTO_FD int fd = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 || fstat(child, &wanted) != 0 ? NULL : fdopendir(fd);
    if (!folder)
        return errno;
    fd_take(&fd);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                same_file(&status, &wanted) && text_copy(name, NAME_MAX + 1, entry->d_name);
    closedir(folder);
    return found ? 0 : ENOENT;
}

/* The names gather at the end of `out`, until the kernel can give the path that leads to them. */
int long_path_of_folder(int folder, char out[LONG_PATH_MAX])
{
    char head[PATH_MAX], name[NAME_MAX + 1] = "";
    size_t start = LONG_PATH_MAX - 1;
    int result;
    AUTO_FD int at = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    if (at < 0)
        return errno;
    out[start] = '\0';
    while ((result = own_descriptor_path(at, head)) == ENAMETOOLONG) {
        AUTO_FD int parent = openat(at, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
        if ((result = parent < 0 ? errno : find_name_in(parent, at, name)) != 0)
            return result;
        size_t length = strlen(name);
        if (start <= length + PATH_MAX)
            return ENAMETOOLONG;
        start -= length + 1;
        out[start] = '/';
        memcpy(out + start + 1, name, length);
        fd_close(&at);
        at = fd_take(&parent);
    }
    if (result != 0)
        return result;
    size_t length = strlen(head);
    memmove(out + length, out + start, LONG_PATH_MAX - start);
    memcpy(out, head, length);
    return 0;
}
