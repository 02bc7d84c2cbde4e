#include "launcher/init/broker/history.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define FIRST_CAPACITY 256
#define MOST_SLOTS ((size_t)2 << 20)
#define NANOSECONDS 1000000000U

/* The time of birth tells a folder from a later one that got its number. A free slot has inode 0.
 */
struct identity {
    uint64_t device, inode, born;
};

static bool identify(int folder, const char *name, struct identity *identity)
{
    struct statx status;
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status) != 0)
        return false;
    identity->device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor;
    identity->inode = status.stx_ino;
    identity->born =
        status.stx_mask & STATX_BTIME
            ? (uint64_t)status.stx_btime.tv_sec * NANOSECONDS + status.stx_btime.tv_nsec
            : 0;
    return true;
}

static struct identity *slot_of(struct identity *slots, size_t capacity, const struct identity *key)
{
    size_t at = (size_t)(key->inode * 0x9e3779b97f4a7c15U >> 32) & (capacity - 1);
    while (slots[at].inode && (slots[at].inode != key->inode || slots[at].device != key->device))
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

static bool make_room(struct history *history)
{
    if (history->count < history->capacity / 2)
        return true;
    size_t capacity = history->capacity ? history->capacity * 2 : FIRST_CAPACITY;
    struct identity *slots = capacity <= MOST_SLOTS ? calloc(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < history->capacity; i++)
        if (history->slots[i].inode)
            *slot_of(slots, capacity, &history->slots[i]) = history->slots[i];
    free(history->slots);
    history->slots = slots;
    history->capacity = capacity;
    return true;
}

void history_add(struct history *history, int folder, const char *name)
{
    struct identity made;
    if (!identify(folder, name, &made) || pthread_mutex_lock(&history->lock) != 0)
        return;
    if (make_room(history)) {
        struct identity *slot = slot_of(history->slots, history->capacity, &made);
        history->count += !slot->inode;
        *slot = made;
    }
    pthread_mutex_unlock(&history->lock);
}

static bool was_made(struct history *history, const struct identity *identity)
{
    if (pthread_mutex_lock(&history->lock) != 0)
        return false;
    const struct identity *slot =
        history->capacity ? slot_of(history->slots, history->capacity, identity) : NULL;
    bool made = slot && slot->inode && slot->born == identity->born;
    pthread_mutex_unlock(&history->lock);
    return made;
}

static const char *name_of(const struct history *history, const char *path)
{
    return history->root == AT_FDCWD ? path : path[1] ? path + 1 : ".";
}

static bool holds_file(void *context, const char *path)
{
    const struct history *history = context;
    struct stat status;
    if (fstatat(history->root, name_of(history, path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return !S_ISDIR(status.st_mode);
}

static bool predates_run(void *context, const char *path)
{
    struct history *history = context;
    struct identity identity;
    if (!identify(history->root, name_of(history, path), &identity))
        return errno != ENOENT;
    if (history->kept)
        return !was_made(history, &identity);
    return identity.born && identity.born < history->start;
}

/* Files are stamped from the coarse clock. */
bool history_start(struct history *history, bool kept, int host_root)
{
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0)
        return false;
    *history = (struct history){.view = {predates_run, history, holds_file}, .kept = kept};
    history->root = kept ? host_root : AT_FDCWD;
    history->start = (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
    return (errno = pthread_mutex_init(&history->lock, NULL)) == 0;
}
