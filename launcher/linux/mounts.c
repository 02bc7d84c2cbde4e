#include "launcher/linux/mounts.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_lapse.h"
#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum view {
    VIEW_NOTHING,
    VIEW_KERNEL,
    VIEW_READ_ONLY,
    VIEW_WRITABLE
};

/* The mounts resolved so far, with a stack of those that contain the current path. */
struct resolution {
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

static struct mount *innermost(const struct resolution *resolution)
{
    return resolution->depth ? &resolution->mounts->items[resolution->above[resolution->depth - 1]]
                             : NULL;
}

static enum view inherited_view(const struct resolution *resolution)
{
    return resolution->depth ? view_of(innermost(resolution)->kind) : VIEW_NOTHING;
}

static void emit_mount(struct resolution *resolution, enum mount_kind kind, const char *path,
                       bool narrows)
{
    struct mounts *mounts = resolution->mounts;
    mounts_add(mounts, kind, path);
    if (mounts->failed)
        return;
    mounts->items[mounts->count - 1].narrows = narrows;
    if (resolution->depth)
        mounts->items[mounts->count - 1].parent = resolution->above[resolution->depth - 1];
    for (size_t i = 0; !narrows && i < resolution->depth; i++)
        mounts->items[resolution->above[i]].holds_others = true;
    resolution->above[resolution->depth++] = mounts->count - 1;
}

/* Renaming a folder takes the mounts in it along, and leaves their paths unprotected. A pin stops
 * that. This pins the parent folders that a rule names, and add_pins the others. */
static void pin_parents(struct resolution *resolution, const char *path)
{
    char parent[PATH_MAX];
    if (inherited_view(resolution) != VIEW_WRITABLE)
        return;
    const char *slash = path + strlen(innermost(resolution)->path);
    while ((slash = strchr(slash + 1, '/'))) {
        text_format(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        struct verdict verdict = fs_judge_link(resolution->mounts->rules, parent, NULL);
        if (!verdict_allows(&verdict))
            emit_mount(resolution, MOUNT_PIN, parent, true);
    }
}

/* A process's folder in the host's /proc has no counterpart in the sandbox's. */
static void hide_path(struct resolution *resolution, const char *path, mode_t mode)
{
    if (inherited_view(resolution) == VIEW_NOTHING ||
        (text_starts(path, "/proc/") && isdigit((unsigned char)path[strlen("/proc/")])))
        return;
    pin_parents(resolution, path);
    emit_mount(resolution, S_ISDIR(mode) ? MOUNT_HIDE_FOLDER : MOUNT_HIDE_FILE, path, true);
}

static void show_path(struct resolution *resolution, const char *path)
{
    const struct mounts *mounts = resolution->mounts;
    struct verdict write = {0};
    if (mounts->writable)
        write = fs_judge(mounts->rules, FS_WRITE, path, NULL);
    enum mount_kind kind = verdict_allows(&write) ? MOUNT_WRITABLE : MOUNT_READ_ONLY;
    bool narrows = inherited_view(resolution) == VIEW_WRITABLE;
    if (view_of(kind) == inherited_view(resolution))
        return;
    pin_parents(resolution, path);
    emit_mount(resolution, kind, path, narrows);
}

static void mount_by_rules(struct resolution *resolution, const struct mount *candidate)
{
    const struct fs_rules *rules = resolution->mounts->rules;
    struct stat status;
    if (lstat(candidate->path, &status) != 0)
        return;
    if (S_ISLNK(status.st_mode)) {
        struct verdict passage = fs_judge_passage(rules, candidate->path);
        if (verdict_allows(&passage) && inherited_view(resolution) == VIEW_NOTHING)
            emit_mount(resolution, MOUNT_LINK, candidate->path, false);
        return;
    }
    struct verdict read = fs_judge(rules, FS_READ, candidate->path, NULL);
    bool socket = !fs_denial(rules, FS_READ, candidate->path, NULL) &&
                  fs_find(rules, FS_ALLOW_SOCKET, candidate->path) && S_ISSOCK(status.st_mode);
    if (candidate->kind == MOUNT_HIDE || !(verdict_allows(&read) || socket))
        hide_path(resolution, candidate->path, status.st_mode);
    else if (!fs_is_sandbox_private(rules, candidate->path))
        show_path(resolution, candidate->path);
    if (resolution->depth && text_equal(innermost(resolution)->path, candidate->path))
        innermost(resolution)->type = status.st_mode & S_IFMT;
    if (candidate->kind == MOUNT_FOLDER && inherited_view(resolution) == VIEW_NOTHING) {
        /* The command must be able to enter this folder, so a hidden parent stays searchable. */
        emit_mount(resolution, MOUNT_FOLDER, candidate->path, false);
    }
}

static void pin_folder(struct resolution *resolution, const char *path)
{
    if (inherited_view(resolution) != VIEW_WRITABLE ||
        text_equal(innermost(resolution)->path, path))
        return;
    pin_parents(resolution, path);
    emit_mount(resolution, MOUNT_PIN, path, true);
}

static void resolve_candidate(struct resolution *resolution, const struct mount *candidate)
{
    while (resolution->depth && !path_within(candidate->path, innermost(resolution)->path))
        resolution->depth--;
    if (candidate->kind == MOUNT_HIDE || candidate->kind == MOUNT_FOLDER ||
        candidate->kind == MOUNT_BY_RULES)
        mount_by_rules(resolution, candidate);
    else if (candidate->kind == MOUNT_PIN)
        pin_folder(resolution, candidate->path);
    else if (candidate->kind != MOUNT_LINK || inherited_view(resolution) == VIEW_NOTHING)
        emit_mount(resolution, candidate->kind, candidate->path, false);
}

/* A pin breaks renames across it. That is too much to pay for a template's denyWrite, which matches
 * a .env or a key in many a source folder. */
static bool needs_pins(const struct fs_rules *rules, const struct mount *candidate)
{
    const char *path = candidate->path;
    struct stat status;
    if ((candidate->kind != MOUNT_HIDE && candidate->kind != MOUNT_BY_RULES) ||
        lstat(path, &status) != 0 || S_ISLNK(status.st_mode))
        return false;
    if (candidate->kind == MOUNT_HIDE || fs_denial(rules, FS_READ, path, NULL))
        return true;
    if (!fs_denial(rules, FS_WRITE, path, NULL))
        return false;
    FS_EACH (deny, rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (!fs_template_flags(deny) && fs_applies(rules, deny, path, NULL))
            return true;
    return false;
}

/* Pins are candidates too, since each must come before all the mounts in its folder. */
static void add_pins(struct mounts *mounts)
{
    char folder[PATH_MAX];
    for (size_t i = 0, count = mounts->count; i < count; i++) {
        if (!needs_pins(mounts->rules, &mounts->items[i]))
            continue;
        text_copy(folder, sizeof folder, mounts->items[i].path);
        while (path_up(folder) && folder[1])
            mounts_add(mounts, MOUNT_PIN, folder);
    }
}

/* A path may need a pin although the rules call for no mount on it. */
static bool repeats(const struct mount *candidate, const struct mount *previous)
{
    return text_equal(candidate->path, previous->path) &&
           (candidate->kind != MOUNT_PIN || previous->kind == MOUNT_PIN);
}

bool mounts_resolve(struct mounts *mounts, struct error *error)
{
    if (mounts->writable)
        add_pins(mounts);
    struct mount *candidates = mounts->items;
    size_t count = mounts->count;
    AUTO_FREE size_t *above = calloc(PATH_MAX, sizeof *above);
    struct resolution resolution = {mounts, above, 0};
    if (mounts->failed || !above)
        return fail_memory(error);
    qsort(candidates, count, sizeof *candidates, parents_first);
    mounts->items = NULL;
    mounts->count = 0;
    for (size_t i = 0; i < count && !mounts->failed; i++)
        if (!i || !repeats(&candidates[i], &candidates[i - 1]))
            resolve_candidate(&resolution, &candidates[i]);
    return !mounts->failed || fail_memory(error);
}

bool mounts_show(const struct mounts *mounts, const char *path)
{
    for (size_t i = mounts->count; i-- > 0;)
        if (path_within(path, mounts->items[i].path))
            return view_of(mounts->items[i].kind) != VIEW_NOTHING;
    return false;
}
