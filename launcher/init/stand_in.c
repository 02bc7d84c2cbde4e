#include "launcher/init/stand_in.h"

#include "base/fd.h"
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#define STORE_FLAGS (MS_NOSUID | MS_NODEV | MS_NOEXEC)

bool stand_in_open_store(const char *folder)
{
    return mount("tmpfs", folder, "tmpfs", STORE_FLAGS, "mode=0700") == 0;
}

static bool fits_size_limit(off_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size <= limit.rlim_cur;
}

/* The file is sparse. It keeps the owner's execute bit, which git compares; the mount is noexec. */
bool stand_in_make(const char *path, const struct stat *original)
{
    if (S_ISSOCK(original->st_mode))
        return mknod(path, S_IFSOCK, 0) == 0;
    AUTO_FD int fd =
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, original->st_mode & S_IXUSR);
    return fd >= 0 &&
           (!fits_size_limit(original->st_size) || ftruncate(fd, original->st_size) == 0) &&
           futimens(fd, (struct timespec[]){original->st_atim, original->st_mtim}) == 0;
}

bool stand_in_close_store(const char *folder)
{
    return mount(NULL, folder, NULL, MS_REMOUNT | MS_RDONLY | STORE_FLAGS, NULL) == 0 &&
           umount2(folder, MNT_DETACH) == 0;
}
