#include "launcher/init/broker/own_copy.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

int own_copy_install(int folder, const char *name, const struct buffer *contents,
                     const struct stat *model)
{
    const struct timespec times[] = {model->st_atim, model->st_mtim};
    char temporary[NAME_MAX];
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return errno;
    text_format(temporary, sizeof temporary, "%s.%016" PRIx64, name, random);
    AUTO_FD int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    if (fd_write_all(fd, contents->data, contents->size) &&
        fchmod(fd, model->st_mode & ACCESSPERMS) == 0 && futimens(fd, times) == 0 &&
        renameat(folder, temporary, folder, name) == 0)
        return 0;
    int cause = errno;
    unlinkat(folder, temporary, 0);
    return cause;
}
