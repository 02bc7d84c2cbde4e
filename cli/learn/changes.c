#include "cli/learn/changes.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

/* File times come from a coarse clock, which lags by up to one tick. */
#define TICK_NS 20000000
#define MAX_DEPTH 128
/* If a folder would need more entries than this, the policy lists the folder itself instead. */
#define MAX_FOR_FOLDER 3
#define MAX_FOR_ROOT 12

struct change_walk {
    struct timespec since;
    struct strvec *out;
    char path[PATH_MAX];
};

struct timespec changes_mark(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
    return now;
}

/* Some filesystems keep whole seconds. */
static bool has_changed(const struct change_walk *walk, const struct stat *status)
{
    const struct timespec *time = &status->st_ctim;
    if (time->tv_sec != walk->since.tv_sec)
        return time->tv_sec > walk->since.tv_sec;
    return !time->tv_nsec || time->tv_nsec > walk->since.tv_nsec;
}

static void visit_folder(struct change_walk *walk, int parent, const char *name, unsigned depth);

/* Returns whether the folder that holds the entry must be granted whole. A single file is granted
 * only at the root, so that one changed file doesn't make the whole workspace writable. */
static bool visit_entry(struct change_walk *walk, int folder, const char *name, unsigned depth)
{
    struct stat status;
    size_t length = strlen(walk->path);
    if (text_equal(name, ".") || text_equal(name, "..") ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    bool changed = has_changed(walk, &status), is_folder = S_ISDIR(status.st_mode);
    if (!is_folder && (!changed || depth || S_ISLNK(status.st_mode)))
        return changed;
    bool fits = path_join(walk->path, walk->path, name);
    if (fits && changed)
        strvec_add(walk->out, walk->path);
    else if (fits)
        visit_folder(walk, folder, name, depth + 1);
    walk->path[length] = '\0';
    return changed && !fits;
}

static void visit_folder(struct change_walk *walk, int parent, const char *name, unsigned depth)
{
    size_t before = walk->out->count, max = depth ? MAX_FOR_FOLDER : MAX_FOR_ROOT;
    AUTO_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd >= 0 && depth <= MAX_DEPTH ? fdopendir(fd) : NULL;
    if (!listing)
        return;
    int folder = fd_take(&fd);
    bool whole = false;
    for (const struct dirent *entry; !whole && (entry = readdir(listing));)
        whole = visit_entry(walk, folder, entry->d_name, depth) || walk->out->count - before > max;
    closedir(listing);
    if (!whole)
        return;
    while (walk->out->count > before)
        strvec_remove(walk->out, walk->out->count - 1);
    strvec_add(walk->out, walk->path);
}

void changes_find(const char *folder, struct timespec since, struct strvec *out)
{
    struct change_walk walk = {since, out};
    struct stat status;
    text_copy(walk.path, sizeof walk.path, folder);
    if (stat(folder, &status) != 0 || has_changed(&walk, &status))
        strvec_add(out, folder);
    else
        visit_folder(&walk, AT_FDCWD, folder, 0);
}
