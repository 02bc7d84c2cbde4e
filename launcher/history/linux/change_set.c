#include "launcher/history/linux/change_set.h"

#include "base/path.h"

/* The run chose the names, so paths and files are found by sorting, which no choice makes slow.
 * Until the changes are linked, `index` is the place in the journal. */

const struct file_state change_set_no_file = {0};
static const struct cursor no_extra = {.at = (const uint8_t *)""};

/* Sorted by ID, folders too. Each file has its first record here, and after that the first path
 * that it left, if that is another. */
struct known_files {
    struct path_change **items;
    size_t count;
};

static bool is_same_state(const struct file_state *a, const struct file_state *b)
{
    return file_state_equal(a, b) && file_state_same_time(a, b) && file_id_equal(&a->id, &b->id) &&
           a->size == b->size && a->group == b->group && a->links == b->links;
}

const struct file_state *change_set_keep_state(struct arena *arena, const struct file_state *state,
                                               const struct file_state *likely)
{
    if (is_same_state(state, likely))
        return likely;
    if (is_same_state(state, &change_set_no_file))
        return &change_set_no_file;
    struct file_state *copy = arena_alloc(arena, 1, sizeof *copy);
    if (copy)
        *copy = *state;
    return copy;
}

static const struct cursor *keep_extra(struct arena *arena, struct cursor extra)
{
    if (!extra.left)
        return &no_extra;
    struct cursor *copy = arena_alloc(arena, 1, sizeof *copy);
    const char *bytes = arena_text_n(arena, (const char *)extra.at, extra.left);
    if (!copy || !bytes)
        return NULL;
    *copy = cursor_over(bytes, extra.left);
    return copy;
}

static bool make_room(struct change_set *set)
{
    if (set->count < set->capacity)
        return true;
    size_t capacity = set->capacity * 2 + 64;
    struct path_change **items =
        capacity > UINT32_MAX ? NULL
                              : reallocarray(set->items, capacity, sizeof(struct path_change *));
    if (!items)
        return false;
    set->items = items;
    set->capacity = capacity;
    return true;
}

static bool add_change(void *context, const struct outcome *outcome)
{
    struct change_set *set = context;
    struct arena *arena = &set->arena;
    const struct journal_record *record = &outcome->record;
    size_t size = strlen(record->path) + 1;
    struct path_change *change = arena_alloc(arena, 1, sizeof *change + size);
    if (!change || !make_room(set) ||
        !(change->before = change_set_keep_state(arena, &record->before, &change_set_no_file)) ||
        !(change->after = change_set_keep_state(arena, &outcome->after, change->before)) ||
        !(change->extra = keep_extra(arena, record->extra)))
        return false;
    memcpy(change->path, record->path, size);
    change->index = (uint32_t)set->count;
    change->kind = (uint8_t)outcome_kind(outcome);
    change->flags = outcome->flags;
    set->items[set->count++] = change;
    return true;
}

static int by_index(const struct path_change *a, const struct path_change *b)
{
    return (a->index > b->index) - (a->index < b->index);
}

/* A slash sorts before every other character, which keeps a folder's contents together. */
static int by_path(const void *left, const void *right)
{
    const struct path_change *one = *(struct path_change *const *)left;
    const struct path_change *other = *(struct path_change *const *)right;
    const unsigned char *a = (const unsigned char *)one->path;
    const unsigned char *b = (const unsigned char *)other->path;
    while (*a && *a == *b)
        a++, b++;
    return *a == *b ? by_index(one, other) : (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

/* Of a path's records, the first counts. */
static void sort_paths(struct change_set *set)
{
    size_t kept = 0;
    qsort(set->items, set->count, sizeof(struct path_change *), by_path);
    for (size_t i = 0; i < set->count; i++)
        if (!kept || strcmp(set->items[i]->path, set->items[kept - 1]->path) != 0)
            set->items[kept++] = set->items[i];
    set->count = kept;
}

static int compare_ids(const struct file_id *a, const struct file_id *b)
{
    return memcmp(a, b, sizeof *a);
}

static int by_file(const void *left, const void *right)
{
    const struct path_change *a = *(struct path_change *const *)left;
    const struct path_change *b = *(struct path_change *const *)right;
    int order = compare_ids(&a->before->id, &b->before->id);
    return order ? order : by_index(a, b);
}

/* Only the first record of a file with several names is sure to predate every change to it. */
static void set_origin(struct path_change *change, struct path_change *first)
{
    if (S_ISDIR(change->before->mode) || S_ISDIR(first->before->mode)) {
        change->origin = S_ISDIR(change->before->mode) ? NULL : change;
        return;
    }
    change->origin = first;
    change->before = first->before;
    change->extra = first->extra;
}

static void sort_files(const struct change_set *set, struct known_files *files)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i]->before->mode)
            files->items[count++] = set->items[i];
    qsort(files->items, count, sizeof(struct path_change *), by_file);
    struct path_change *first = NULL;
    for (size_t i = 0; i < count; i++) {
        struct path_change *change = files->items[i];
        if (!first || !file_id_equal(&first->before->id, &change->before->id))
            files->items[files->count++] = first = change;
        else if (change->kind == PATH_REMOVED &&
                 files->items[files->count - 1]->kind != PATH_REMOVED)
            files->items[files->count++] = change;
        set_origin(change, first);
    }
}

/* The first place whose ID is not less than this one. */
static size_t find_place(const struct known_files *files, const struct file_id *id)
{
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_ids(&files->items[middle]->before->id, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct path_change *file_at(const struct known_files *files, size_t place,
                                   const struct file_id *id)
{
    return place < files->count && file_id_equal(&files->items[place]->before->id, id)
               ? files->items[place]
               : NULL;
}

static void link_parent(struct change_set *set, size_t index)
{
    struct path_change *change = set->items[index];
    struct path_change *above = index ? set->items[index - 1] : NULL;
    while (above && !path_within(change->path, above->path))
        above = above->parent;
    change->index = (uint32_t)index;
    change->parent = above;
    if (above)
        above->has_children = true;
}

static void link_file(const struct known_files *files, struct path_change *change)
{
    const struct file_state *after = change->after;
    if (!after->mode)
        return;
    size_t place = find_place(files, &after->id);
    struct path_change *first = file_at(files, place, &after->id);
    if (!first || (first->before->mode ^ after->mode) & S_IFMT)
        return;
    change->after_origin = first->origin;
    struct path_change *left =
        first->kind == PATH_REMOVED ? first : file_at(files, place + 1, &after->id);
    if (change->kind != PATH_ADDED || !left || left->kind != PATH_REMOVED)
        return;
    change->partner = left;
    left->partner = change;
    change->kind = left->kind = PATH_MOVED;
}

bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
{
    *set = (struct change_set){0};
    if (!outcome_visit(run, false, add_change, set, error))
        return false;
    if (!set->count)
        return true;
    struct known_files files = {allocate(set->count * sizeof(struct path_change *), error)};
    if (!files.items)
        return false;
    sort_paths(set);
    sort_files(set, &files);
    for (size_t i = 0; i < set->count; i++) {
        link_parent(set, i);
        link_file(&files, set->items[i]);
    }
    free(files.items);
    return true;
}

void change_set_free(struct change_set *set)
{
    free(set->items);
    arena_free(&set->arena);
    *set = (struct change_set){0};
}
