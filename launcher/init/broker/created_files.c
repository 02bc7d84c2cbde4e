#include "launcher/init/broker/created_files.h"

#include "base/clock.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <time.h>

#define FIRST_CAPACITY 256
#define MOST_SLOTS ((size_t)2 << 20)

/* The birth time tells a file from a later one that reuses its inode. A free slot has inode 0. */
struct identity {
    uint64_t device, inode, born;
    uint64_t git_born; /* with `lost_git` */
    uint32_t serial;
    bool made, lost_git;
};

static bool identify(int folder, const char *name, struct identity *identity)
{
    struct statx status;
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status) != 0)
        return false;
    *identity = (struct identity){.device = makedev(status.stx_dev_major, status.stx_dev_minor)};
    identity->inode = status.stx_ino;
    identity->born =
        status.stx_mask & STATX_BTIME
            ? (uint64_t)status.stx_btime.tv_sec * NANOSECONDS + status.stx_btime.tv_nsec
            : 0;
    return true;
}

static size_t home_slot(const struct identity *key, size_t capacity)
{
    return (size_t)(key->inode * 0x9e3779b97f4a7c15U >> 32) & (capacity - 1);
}

static struct identity *slot_of(struct identity *slots, size_t capacity, const struct identity *key)
{
    size_t at = home_slot(key, capacity);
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

static bool store_identity(struct created_files *created, struct identity entry)
{
    if (pthread_mutex_lock(&created->lock) != 0)
        return false;
    bool stored = make_room(created);
    if (stored) {
        struct identity *slot = slot_of(created->slots, created->capacity, &entry);
        created->count += !slot->inode;
        created->serial = created->serial % UINT32_MAX + 1;
        entry.serial = created->serial;
        *slot = entry;
    }
    pthread_mutex_unlock(&created->lock);
    return stored;
}

void created_files_add(struct created_files *created, int folder, const char *name)
{
    struct identity entry;
    if (!identify(folder, name, &entry))
        return;
    entry.made = true;
    store_identity(created, entry);
}

/* Returns the entry with this device and inode, or zeros. */
static struct identity find_inode(struct created_files *created, const struct identity *key)
{
    struct identity found = {0};
    if (pthread_mutex_lock(&created->lock) != 0)
        return found;
    if (created->capacity)
        found = *slot_of(created->slots, created->capacity, key);
    pthread_mutex_unlock(&created->lock);
    return found;
}

static struct identity find_file(struct created_files *created, const struct identity *key)
{
    struct identity found = find_inode(created, key);
    return found.born == key->born ? found : (struct identity){0};
}

uint32_t created_files_ticket(struct created_files *created, const struct stat *status)
{
    if (!S_ISDIR(status->st_mode) && status->st_nlink > 1)
        return 0;
    return find_inode(created, &(struct identity){status->st_dev, status->st_ino}).serial;
}

/* Linear probing needs no tombstones: later entries of the cluster move back into the gap. */
static void clear_slot(struct created_files *created, size_t gap)
{
    size_t mask = created->capacity - 1;
    for (size_t at = (gap + 1) & mask; created->slots[at].inode; at = (at + 1) & mask) {
        size_t home = home_slot(&created->slots[at], created->capacity);
        if (((at - home) & mask) >= ((at - gap) & mask)) {
            created->slots[gap] = created->slots[at];
            gap = at;
        }
    }
    created->slots[gap] = (struct identity){0};
    created->count--;
}

void created_files_forget(struct created_files *created, const struct stat *status, uint32_t ticket)
{
    if (!ticket || pthread_mutex_lock(&created->lock) != 0)
        return;
    const struct identity *slot = slot_of(created->slots, created->capacity,
                                          &(struct identity){status->st_dev, status->st_ino});
    if (slot->serial == ticket)
        clear_slot(created, (size_t)(slot - created->slots));
    pthread_mutex_unlock(&created->lock);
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
        return !find_file(created, &identity).made;
    return identity.born && identity.born < created->start;
}

bool created_files_lose_git(struct created_files *created, const char *folder, uint64_t born)
{
    struct identity entry;
    if (!identify(created->root, name_of(created, folder), &entry))
        return false;
    struct identity known = find_file(created, &entry);
    entry.made = known.made;
    entry.git_born = known.git_born > born ? known.git_born : born;
    entry.lost_git = true;
    return store_identity(created, entry);
}

static bool lost_git(void *context, const char *folder, uint64_t *born)
{
    struct created_files *created = context;
    struct identity identity;
    if (!identify(created->root, name_of(created, folder), &identity))
        return false;
    identity = find_file(created, &identity);
    *born = identity.git_born;
    return identity.lost_git;
}

/* The kernel takes files' timestamps from the coarse clock, so the start time must too. */
bool created_files_start(struct created_files *created, bool kept, int host_root)
{
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0)
        return false;
    *created =
        (struct created_files){.view = {predates_run, created, holds_file, lost_git}, .kept = kept};
    created->root = created->view.root = kept ? host_root : AT_FDCWD;
    created->view.knows_git = kept;
    created->start = (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
    return (errno = pthread_mutex_init(&created->lock, NULL)) == 0 &&
           (errno = pthread_mutex_init(&created->unlocking, NULL)) == 0;
}
