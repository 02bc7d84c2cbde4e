#include "launcher/linux/mounts.h"

#include "base/path.h"
#include "base/text.h"
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum view {
    VIEW_NOTHING,
    VIEW_KERNEL,
    VIEW_READ_ONLY,
    VIEW_WRITABLE
};

/* The settled mounts, and those of them that lie above the path in hand. */
struct settling {
    struct mounts *mounts;
    size_t *above;
    size_t depth;
};

void mounts_free(struct mounts *mounts)
{
    arena_free(&mounts->arena);
}

void mounts_add(struct mounts *mounts, enum mount_kind kind, const char *path)
{
    struct mount *items = arena_grow(&mounts->arena, mounts->items, mounts->count, sizeof *items);
    const char *copy = arena_text(&mounts->arena, path);
    mounts->failed |= !items || !copy;
    if (mounts->failed)
        return;
    mounts->items = items;
    items[mounts->count++] = (struct mount){.kind = kind, .path = copy};
}

/* A slash sorts first, so that all that is in a folder comes straight after it. */
static int parents_first(const void *left, const void *right)
{
    const struct mount *a = left, *b = right;
    size_t i = 0;
    while (a->path[i] && a->path[i] == b->path[i])
        i++;
    if (a->path[i] == b->path[i])
        return (int)a->kind - (int)b->kind;
    int one = a->path[i] == '/' ? 1 : (unsigned char)a->path[i] * 2;
    int two = b->path[i] == '/' ? 1 : (unsigned char)b->path[i] * 2;
    return one - two;
}

static enum view view_of(enum mount_kind kind)
{
    if (kind == MOUNT_WRITABLE || kind == MOUNT_PIN)
        return VIEW_WRITABLE;
    if (kind == MOUNT_HOST_DEV || kind == MOUNT_PROC || kind == MOUNT_DEVICE)
        return VIEW_KERNEL;
    return kind == MOUNT_READ_ONLY ? VIEW_READ_ONLY : VIEW_NOTHING;
}

static struct mount *innermost(const struct settling *settling)
{
    return settling->depth ? &settling->mounts->items[settling->above[settling->depth - 1]] : NULL;
}

static enum view inherited(const struct settling *settling)
{
    return settling->depth ? view_of(innermost(settling)->kind) : VIEW_NOTHING;
}

static void emit(struct settling *settling, enum mount_kind kind, const char *path, bool narrows)
{
    struct mounts *mounts = settling->mounts;
    mounts_add(mounts, kind, path);
    if (mounts->failed)
        return;
    mounts->items[mounts->count - 1].narrows = narrows;
    for (size_t i = 0; !narrows && i < settling->depth; i++)
        mounts->items[settling->above[i]].holds_others = true;
    settling->above[settling->depth++] = mounts->count - 1;
}

/* Moving a folder takes the mounts in it along, and frees their names. Pins cost renames across
 * them, so only folders that a rule names on its way get one. */
static void pin_parents(struct settling *settling, const char *path)
{
    char parent[PATH_MAX];
    if (inherited(settling) != VIEW_WRITABLE)
        return;
    const char *slash = path + strlen(innermost(settling)->path);
    while ((slash = strchr(slash + 1, '/'))) {
        text_format(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        struct verdict verdict = fs_judge_link(settling->mounts->rules, parent, NULL);
        if (!verdict_allows(&verdict))
            emit(settling, MOUNT_PIN, parent, true);
    }
}

/* A process's folder in the host's /proc has no counterpart in the sandbox's. */
static void hide(struct settling *settling, const char *path, mode_t mode)
{
    if (inherited(settling) == VIEW_NOTHING ||
        (text_starts(path, "/proc/") && isdigit((unsigned char)path[strlen("/proc/")])))
        return;
    pin_parents(settling, path);
    emit(settling, S_ISDIR(mode) ? MOUNT_HIDE_FOLDER : MOUNT_HIDE_FILE, path, true);
}

static void show(struct settling *settling, const char *path)
{
    const struct mounts *mounts = settling->mounts;
    struct verdict write = {0};
    if (mounts->writable)
        write = fs_judge(mounts->rules, FS_WRITE, path, NULL);
    enum mount_kind kind = verdict_allows(&write) ? MOUNT_WRITABLE : MOUNT_READ_ONLY;
    bool narrows = inherited(settling) == VIEW_WRITABLE;
    if (view_of(kind) == inherited(settling))
        return;
    pin_parents(settling, path);
    emit(settling, kind, path, narrows);
}

static void judge(struct settling *settling, const struct mount *wish)
{
    const struct fs_rules *rules = settling->mounts->rules;
    struct stat status;
    if (lstat(wish->path, &status) != 0)
        return;
    if (S_ISLNK(status.st_mode)) {
        struct verdict passage = fs_judge_passage(rules, wish->path);
        if (verdict_allows(&passage) && inherited(settling) == VIEW_NOTHING)
            emit(settling, MOUNT_LINK, wish->path, false);
        return;
    }
    struct verdict read = fs_judge(rules, FS_READ, wish->path, NULL);
    bool socket = !fs_denial(rules, FS_READ, wish->path, NULL) &&
                  fs_find(rules, FS_ALLOW_SOCKET, wish->path) && S_ISSOCK(status.st_mode);
    if (wish->kind == MOUNT_HIDE || !(verdict_allows(&read) || socket))
        hide(settling, wish->path, status.st_mode);
    else if (!fs_is_sandbox_private(rules, wish->path))
        show(settling, wish->path);
    if (wish->kind == MOUNT_FOLDER && inherited(settling) == VIEW_NOTHING) {
        /* A hidden folder that must be entered counts as holding something. */
        emit(settling, MOUNT_FOLDER, wish->path, false);
    }
}

static void settle_one(struct settling *settling, const struct mount *wish)
{
    while (settling->depth && !path_within(wish->path, innermost(settling)->path))
        settling->depth--;
    if (wish->kind == MOUNT_HIDE || wish->kind == MOUNT_FOLDER || wish->kind == MOUNT_JUDGED)
        judge(settling, wish);
    else if (wish->kind != MOUNT_LINK || inherited(settling) == VIEW_NOTHING)
        emit(settling, wish->kind, wish->path, false);
}

bool mounts_resolve(struct mounts *mounts, struct error *error)
{
    struct mount *wishes = mounts->items;
    size_t count = mounts->count;
    AUTO_FREE size_t *above = calloc(PATH_MAX, sizeof *above);
    struct settling settling = {mounts, above, 0};
    if (mounts->failed || !above)
        return fail_memory(error);
    qsort(wishes, count, sizeof *wishes, parents_first);
    mounts->items = NULL;
    mounts->count = 0;
    for (size_t i = 0; i < count && !mounts->failed; i++)
        if (!i || !text_equal(wishes[i].path, wishes[i - 1].path))
            settle_one(&settling, &wishes[i]);
    return !mounts->failed || fail_memory(error);
}

bool mounts_show(const struct mounts *mounts, const char *path)
{
    for (size_t i = mounts->count; i-- > 0;)
        if (path_within(path, mounts->items[i].path))
            return view_of(mounts->items[i].kind) != VIEW_NOTHING;
    return false;
}
