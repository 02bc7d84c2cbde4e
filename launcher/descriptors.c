#include "launcher/descriptors.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_passed(int fd)
{
    struct stat status;
    return fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISREG(status.st_mode) || S_ISCHR(status.st_mode));
}

static bool names_descriptor(const char *path, const char *number)
{
    return path && (text_starts(path, "/dev/fd/") || text_starts(path, "/proc/self/fd/")) &&
           text_equal(path_base(path), number);
}

/* A path that is opened relative to a descriptor of a host folder bypasses the sandbox's mounts. */
static bool reject_folder_streams(struct error *error)
{
    struct stat status;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
            return fail(error,
                        "descriptor %d is a folder, which would lead out of the sandbox; "
                        "redirect it from a file, or from /dev/null",
                        fd);
    return true;
}

bool descriptors_find(struct descriptors *found, const char *log_file, struct error *error)
{
    found->count = 0;
    if (!reject_folder_streams(error))
        return false;
    DIR *folder = opendir("/dev/fd");
    if (!folder)
        return true;
    bool fits = true;
    for (const struct dirent *entry; fits && (entry = readdir(folder));) {
        uint64_t fd;
        if (!text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &fd) ||
            !is_passed((int)fd) || names_descriptor(log_file, entry->d_name))
            continue;
        fits = found->count < DESCRIPTORS_MAX;
        if (fits)
            found->fds[found->count++] = (int)fd;
    }
    closedir(folder);
    return fits || fail(error, "picket was started with more than %d open descriptors; close some",
                        DESCRIPTORS_MAX);
}

void descriptors_let_go(const struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->count; i++)
        close(descriptors->fds[i]);
    AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDOUT_FILENO; fd++) {
        struct stat status;
        if (fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            dup2(null, fd);
    }
}
