#include "launcher/init/broker/created_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#define FIRST_CAPACITY 256
#define MOST_SLOTS ((size_t)2 << 20)
#define NANOSECONDS 1000000000U

/* The birth time tells a file from a later one that reuses its inode. A free slot has inode 0. */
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

static bool make_room(struct created_files *created)
{
    if (created->count < created->capacity / 2)
        return true;
    size_t capacity = created->capacity ? created->capacity * 2 : FIRST_CAPACITY;
    struct identity *slots = capacity <= MOST_SLOTS ? calloc(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (size_t i = 0; i < created->capacity; i++)
        if (created->slots[i].inode)
            *slot_of(slots, capacity, &created->slots[i]) = created->slots[i];
    free(created->slots);
    created->slots = slots;
    created->capacity = capacity;
    return true;
}

void created_files_add(struct created_files *created, int folder, const char *name)
{
    struct identity made;
    if (!identify(folder, name, &made) || pthread_mutex_lock(&created->lock) != 0)
        return;
    if (make_room(created)) {
        struct identity *slot = slot_of(created->slots, created->capacity, &made);
        created->count += !slot->inode;
        *slot = made;
    }
    pthread_mutex_unlock(&created->lock);
}

static bool was_made(struct created_files *created, const struct identity *identity)
{
    if (pthread_mutex_lock(&created->lock) != 0)
        return false;
    const struct identity *slot =
        created->capacity ? slot_of(created->slots, created->capacity, identity) : NULL;
    bool made = slot && slot->inode && slot->born == identity->born;
    pthread_mutex_unlock(&created->lock);
    return made;
}

static const char *name_of(const struct created_files *created, const char *path)
{
    return created->root == AT_FDCWD ? path : path[1] ? path + 1 : ".";
}

static bool holds_file(void *context, const char *path)
{
    const struct created_files *created = context;
    struct stat status;
    if (fstatat(created->root, name_of(created, path), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return !S_ISDIR(status.st_mode);
}

static bool predates_run(void *context, const char *path)
{
    struct created_files *created = context;
    struct identity identity;
    if (!identify(created->root, name_of(created, path), &identity))
        return errno != ENOENT;
    if (created->kept)
        return !was_made(created, &identity);
    return identity.born && identity.born < created->start;
}

/* The kernel takes files' timestamps from the coarse clock, so the start time must too. */
bool created_files_start(struct created_files *created, bool kept, int host_root)
{
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0)
        return false;
    *created = (struct created_files){.view = {predates_run, created, holds_file}, .kept = kept};
    created->root = kept ? host_root : AT_FDCWD;
    created->start = (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
    return (errno = pthread_mutex_init(&created->lock, NULL)) == 0;
}
