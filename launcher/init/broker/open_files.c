#include "launcher/init/broker/open_files.h"

#include "base/text.h"
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* The mode of a descriptor's symlink tells how it was opened. */
static void visit_process(const char *process, open_file_visitor *visit, void *context)
{
    char path[PATH_MAX];
    struct stat status;
    DIR *folder = text_format(path, sizeof path, "/proc/%s/fd", process) ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        ssize_t length = readlinkat(dirfd(folder), entry->d_name, path, sizeof path - 1);
        if (length <= 0 || path[0] != '/')
            continue;
        path[length] = '\0';
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            status.st_mode & S_IWUSR)
            visit(context, path);
    }
    closedir(folder);
}

bool open_files_visit(open_file_visitor *visit, void *context)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            visit_process(entry->d_name, visit, context);
    closedir(folder);
    return true;
}
