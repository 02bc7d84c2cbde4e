#include "base/file.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SIBLING_TRIES 100

bool file_read_fd(int fd, size_t limit, struct buffer *out, struct error *error)
{
    char block[16384];
    for (size_t total = 0;;) {
        ssize_t size = read(fd, block, sizeof block);
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return fail_errno(error, "read failed");
        total += (size_t)size;
        if (total > limit) {
            error_set(error, "it is larger than the limit of %zu bytes", limit);
            error->code = EFBIG;
            return false;
        }
        buffer_add(out, block, (size_t)size);
        if (out->failed)
            return fail_memory(error);
        if (!size)
            return true;
    }
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 || fcntl(fd, F_SETFL, 0) != 0)
        return fail_errno(error, "can't read %s", path);
    return file_read_fd(fd, limit, out, error) || fail_within(error, "can't read %s", path);
}

/* Where a path leads, also if that is a file which is missing. The path may be relative. */
static bool resolve_target(const char *path, char out[PATH_MAX])
{
    char absolute[PATH_MAX] = "";
    if (*path != '/' && !getcwd(absolute, sizeof absolute))
        return false;
    errno = path_join(absolute, absolute, path) ? path_resolve(absolute, NULL, out) : ENAMETOOLONG;
    return errno == 0;
}

static int create_sibling(const char *path, mode_t mode, char name[PATH_MAX])
{
    for (int try = 0; try < MAX_SIBLING_TRIES; try++) {
        errno = ENAMETOOLONG;
        if (!text_format(name, PATH_MAX, "%s.%ld-%d.new", path, (long)getpid(), try))
            return -1;
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

/* Failing to keep the owner is not an error. Only root may give a file to another user, and it is
 * root's edits that would otherwise lock the owner out. */
static bool copy_permissions(int fd, const struct stat *old)
{
    if (fchown(fd, old->st_uid, old->st_gid) != 0 && errno != EPERM && errno != EINVAL)
        return false;
    return fchmod(fd, old->st_mode & 0777) == 0;
}

/* Writes a file beside `target` and renames it into place. `old` may be NULL. */
static bool write_and_rename(const char *target, const void *bytes, size_t size, mode_t mode,
                             const struct stat *old)
{
    char sibling[PATH_MAX];
    AUTO_FD int fd = create_sibling(target, old ? 0600 : mode, sibling);
    if (fd < 0)
        return false;
    if (fd_write_all(fd, bytes, size) && (!old || copy_permissions(fd, old)) && fsync(fd) == 0 &&
        rename(sibling, target) == 0)
        return true;
    int code = errno;
    unlink(sibling);
    errno = code;
    return false;
}

bool file_replace_name(const char *path, const void *bytes, size_t size, mode_t mode,
                       struct error *error)
{
    return write_and_rename(path, bytes, size, mode, NULL) ||
           fail_errno(error, "can't write %s", path);
}

bool file_replace(const char *path, const void *bytes, size_t size, mode_t mode,
                  struct error *error)
{
    char target[PATH_MAX];
    struct stat old;
    if (!resolve_target(path, target))
        return fail_errno(error, "can't write %s", path);
    bool exists = stat(target, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return fail(error, "can't write %s: it is not a regular file", path);
    if (exists && access(target, W_OK) != 0)
        return fail_errno(error, "can't write %s", path);
    return write_and_rename(target, bytes, size, mode, exists ? &old : NULL) ||
           fail_errno(error, "can't write %s", path);
}

static bool make_folder(const char *path, mode_t mode)
{
    struct stat status;
    if (mkdir(path, mode) == 0)
        return true;
    int code = errno == EEXIST ? ENOTDIR : errno;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    errno = code;
    return false;
}

bool file_make_folders(const char *path, mode_t mode, struct error *error)
{
    char partial[PATH_MAX];
    if (make_folder(path, mode))
        return true;
    if (errno != ENOENT || !*path || !text_copy(partial, sizeof partial, path))
        return fail_errno(error, "can't make the folder %s", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_folder(partial, mode))
            return fail_errno(error, "can't make the folder %s", partial);
        *slash = '/';
    }
    return make_folder(path, mode) || fail_errno(error, "can't make the folder %s", path);
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool file_is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}
