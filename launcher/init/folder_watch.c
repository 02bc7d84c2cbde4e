#include "launcher/init/folder_watch.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Queued signals count against a limit of the user's. Beyond this many, the kernel sends one SIGIO,
 * which says that any folder may have changed. */
#define MAX_QUEUED 1024
/* Descriptors that the watches leave for the caller's own work. */
#define SPARE_FDS 16

struct watched_folder {
    char *path;
    int fd;
    dev_t device;
    ino_t inode;
};

bool folder_watch_open(struct folder_watch *watch, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGIO);
    fd_raise_limit();
    /* This fails only if the limit is lower already. */
    (void)setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){MAX_QUEUED, MAX_QUEUED});
    watch->events = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watch->events < 0)
        return fail_errno(error, "can't watch folders");
    watch->folders = allocate(FOLDER_WATCH_MAX * sizeof *watch->folders, error);
    return watch->folders != NULL;
}

bool folder_watch_has(const struct folder_watch *watch, const char *path)
{
    for (size_t i = 0; i < watch->count; i++)
        if (text_equal(watch->folders[i].path, path))
            return true;
    return false;
}

bool folder_watch_add(struct folder_watch *watch, const char *path)
{
    struct stat status;
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (watch->count == FOLDER_WATCH_MAX || (uint64_t)fd + SPARE_FDS > fd_limit()) {
        errno = EMFILE;
        return false;
    }
    if (fstat(fd, &status) != 0 || fcntl(fd, F_SETSIG, SIGRTMIN) != 0 ||
        fcntl(fd, F_NOTIFY, DN_CREATE | DN_DELETE | DN_MULTISHOT) != 0)
        return false;
    char *copy = strdup(path);
    if (!copy)
        return false;
    watch->folders[watch->count++] =
        (struct watched_folder){copy, fd_take(&fd), status.st_dev, status.st_ino};
    return true;
}

static bool is_directly_in(const char *path, const char *parent)
{
    return path_within(path, parent) && !text_equal(path, parent) &&
           !strchr(path + strlen(parent) + 1, '/');
}

static bool is_in_place(const struct watched_folder *folder)
{
    struct stat status;
    return lstat(folder->path, &status) == 0 && status.st_dev == folder->device &&
           status.st_ino == folder->inode;
}

void folder_watch_prune(struct folder_watch *watch, const char *parent)
{
    struct watched_folder *folders = watch->folders;
    for (size_t i = 0; i < watch->count; i++) {
        if (folders[i].fd < 0 || !is_directly_in(folders[i].path, parent) ||
            is_in_place(&folders[i]))
            continue;
        for (size_t below = 0; below < watch->count; below++)
            if (path_within(folders[below].path, folders[i].path))
                fd_close(&folders[below].fd);
    }
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        if (folders[i].fd >= 0)
            folders[kept++] = folders[i];
        else
            free(folders[i].path);
    }
    watch->count = kept;
}

void folder_watch_list(const struct folder_watch *watch, struct strvec *paths)
{
    for (size_t i = 0; i < watch->count; i++)
        strvec_add(paths, watch->folders[i].path);
}

void folder_watch_read(struct folder_watch *watch, struct strvec *changed)
{
    struct signalfd_siginfo events[MAX_QUEUED + 1];
    ssize_t size = read(watch->events, events, sizeof events);
    size_t count = size > 0 ? (size_t)size / sizeof *events : 0;
    for (size_t i = 0; i < watch->count; i++)
        for (const struct signalfd_siginfo *event = events; event < events + count; event++)
            if (event->ssi_signo == SIGIO || event->ssi_fd == watch->folders[i].fd) {
                strvec_add(changed, watch->folders[i].path);
                break;
            }
}
