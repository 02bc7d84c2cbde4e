#include "launcher/history/linux/change_set.h"

#include "base/path.h"

/* Files are found by their IDs, folders too. */
struct known_file {
    struct table_key key;
    struct path_change *first;
    struct path_change *removed; /* a path that it left, and that has no partner yet */
};

static struct known_file *find_file(const struct change_set *set, const struct file_state *state)
{
    return state->mode ? table_find(&set->by_file, &state->id, sizeof state->id) : NULL;
}

/* Only the first record of a file with several names is sure to predate every change to it. */
static bool note_file(struct change_set *set, struct path_change *change)
{
    struct journal_record *record = &change->outcome.record;
    struct known_file *file = find_file(set, &record->before);
    if (!file) {
        if (!(file = arena_alloc(&set->arena, 1, sizeof *file)))
            return false;
        *file = (struct known_file){{&record->before.id, sizeof record->before.id}, change};
        if (!table_add(&set->by_file, &file->key))
            return false;
    }
    if (change->kind == PATH_REMOVED && !file->removed)
        file->removed = change;
    if (S_ISDIR(record->before.mode) || S_ISDIR(file->first->outcome.record.before.mode)) {
        change->origin = S_ISDIR(record->before.mode) ? NULL : change;
        return true;
    }
    change->origin = file->first;
    record->before = file->first->outcome.record.before;
    record->extra = file->first->outcome.record.extra;
    return true;
}

static bool add_change(void *context, const struct outcome *outcome)
{
    struct change_set *set = context;
    const struct journal_record *record = &outcome->record;
    size_t length = strlen(record->path);
    if (table_find(&set->by_path, record->path, length))
        return true;
    struct path_change *change = arena_alloc(&set->arena, 1, sizeof *change);
    char *bytes = arena_alloc(&set->arena, length + 1 + record->extra.left + 1, 1);
    struct path_change **items =
        arena_grow(&set->arena, set->items, set->count, sizeof(struct path_change *));
    if (!change || !bytes || !items)
        return false;
    memcpy(bytes, record->path, length);
    if (record->extra.left)
        memcpy(bytes + length + 1, record->extra.at, record->extra.left);
    *change = (struct path_change){{bytes, length}, *outcome, outcome_kind(outcome)};
    change->outcome.record.path = bytes;
    change->outcome.record.extra.at = (const uint8_t *)bytes + length + 1;
    set->items = items;
    set->items[set->count++] = change;
    return table_add(&set->by_path, &change->key) &&
           (!record->before.mode || note_file(set, change));
}

/* A slash sorts before every other character, which keeps a folder's contents together. */
static int by_path(const void *left, const void *right)
{
    const unsigned char *a = (*(struct path_change *const *)left)->key.bytes;
    const unsigned char *b = (*(struct path_change *const *)right)->key.bytes;
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

static void link_change(struct change_set *set, size_t index)
{
    struct path_change *change = set->items[index];
    struct path_change *above = index ? set->items[index - 1] : NULL;
    while (above && !path_within(path_change_path(change), path_change_path(above)))
        above = above->parent;
    change->index = index;
    change->parent = above;
    if (above)
        above->has_children = true;
    struct known_file *file = find_file(set, &change->outcome.after);
    if (!file || (file->first->outcome.record.before.mode ^ change->outcome.after.mode) & S_IFMT)
        return;
    change->after_origin = file->first->origin;
    if (change->kind != PATH_ADDED || !file->removed)
        return;
    change->partner = file->removed;
    change->partner->partner = change;
    change->kind = change->partner->kind = PATH_MOVED;
    file->removed = NULL;
}

bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
{
    *set = (struct change_set){0};
    if (!outcome_visit(run, false, add_change, set, error))
        return false;
    if (set->count)
        qsort(set->items, set->count, sizeof(struct path_change *), by_path);
    for (size_t i = 0; i < set->count; i++)
        link_change(set, i);
    return true;
}

void change_set_free(struct change_set *set)
{
    table_free(&set->by_path);
    table_free(&set->by_file);
    arena_free(&set->arena);
}
