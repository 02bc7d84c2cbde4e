#include "launcher/history/linux/change_set.h"

#include "base/path.h"

/* The run chose the names, so paths and files are found by sorting, which no choice makes slow.
 * The order of the places is that of the journal. */

struct set_loader {
    struct packed_outcomes *packed;
    struct buffer places; /* of uint32_t */
};

/* Sorted by ID, folders too. Each file has its first record here, and after that the first path
 * that it left, if that is another. */
struct known_files {
    change_ref *items;
    size_t count;
};

static struct path_change *item_at(const struct change_set *set, change_ref ref)
{
    return &set->items[ref - 1];
}

const char *change_path(const struct change_set *set, const struct path_change *change,
                        char space[PATH_MAX])
{
    return packed_path(&set->packed, change->place, space);
}

/* Only the first record of a file with several names is sure to predate every change to it. */
static uint32_t place_of_before(const struct change_set *set, const struct path_change *change)
{
    return change->origin ? item_at(set, change->origin)->place : change->place;
}

struct file_state change_before(const struct change_set *set, const struct path_change *change)
{
    return packed_before(&set->packed, place_of_before(set, change));
}

struct file_state change_after(const struct change_set *set, const struct path_change *change)
{
    return packed_outcome(&set->packed, change->place).after;
}

struct cursor change_extra(const struct change_set *set, const struct path_change *change)
{
    return packed_outcome(&set->packed, place_of_before(set, change)).record.extra;
}

/* Only a damaged journal has a mode of more than 16 bits. */
static bool add_outcome(void *context, const struct outcome *outcome)
{
    struct set_loader *loader = context;
    struct outcome kept = *outcome;
    uint32_t place;
    kept.record.before.mode &= UINT16_MAX;
    kept.after.mode &= UINT16_MAX;
    if (!packed_add(loader->packed, &kept, &place))
        return false;
    buffer_add(&loader->places, &place, sizeof place);
    return !loader->places.failed;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* A slash sorts before every other character, which keeps a folder's contents together. */
static int compare_paths(const struct packed_outcomes *packed, uint32_t one, uint32_t other)
{
    char spaces[2][PATH_MAX];
    const unsigned char *a = (const unsigned char *)packed_path(packed, one, spaces[0]);
    const unsigned char *b = (const unsigned char *)packed_path(packed, other, spaces[1]);
    while (*a && *a == *b)
        a++, b++;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

static int by_path(const void *left, const void *right, void *packed)
{
    uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
    int order = compare_paths(packed, one, other);
    return order ? order : compare_numbers(one, other);
}

/* Of a path's records, the first counts. */
static bool list_changes(struct change_set *set, const struct stored_run *run, struct error *error)
{
    struct set_loader loader = {&set->packed, {.limit = PACKED_MAX_SIZE}};
    bool visited = outcome_visit(run, false, add_outcome, &loader, error);
    AUTO_FREE uint32_t *places = (void *)loader.places.data;
    size_t count = loader.places.size / sizeof *places;
    if (!visited || !count)
        return visited;
    qsort_r(places, count, sizeof *places, by_path, &set->packed);
    if (!(set->items = allocate(count * sizeof *set->items, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i && compare_paths(&set->packed, places[i - 1], places[i]) == 0)
            continue;
        struct outcome outcome = packed_outcome(&set->packed, places[i]);
        set->items[set->count++] = (struct path_change){
            .place = places[i],
            .before_mode = (uint16_t)outcome.record.before.mode,
            .after_mode = (uint16_t)outcome.after.mode,
            .kind = (uint8_t)outcome_kind(&outcome),
            .flags = outcome.flags,
        };
    }
    return true;
}

/* Compares the ID of the file that was at a path with another. */
static int compare_file(const struct change_set *set, change_ref ref, const struct file_id *other)
{
    struct file_id id = change_before(set, item_at(set, ref)).id;
    if (id.device != other->device)
        return compare_numbers(id.device, other->device);
    return id.inode != other->inode ? compare_numbers(id.inode, other->inode)
                                    : compare_numbers(id.born, other->born);
}

static int by_file(const void *left, const void *right, void *context)
{
    const struct change_set *set = context;
    change_ref one = *(const change_ref *)left, other = *(const change_ref *)right;
    struct file_id id = change_before(set, item_at(set, other)).id;
    int order = compare_file(set, one, &id);
    return order ? order : compare_numbers(item_at(set, one)->place, item_at(set, other)->place);
}

static void set_origin(struct change_set *set, change_ref ref, change_ref first)
{
    struct path_change *change = item_at(set, ref);
    if (S_ISDIR(change->before_mode))
        return;
    change->origin = S_ISDIR(item_at(set, first)->before_mode) ? ref : first;
    change->before_mode = item_at(set, change->origin)->before_mode;
}

static bool is_removed(const struct change_set *set, change_ref ref)
{
    return ref && item_at(set, ref)->kind == PATH_REMOVED;
}

static void sort_files(struct change_set *set, struct known_files *files)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].before_mode)
            files->items[count++] = change_ref_of(set, &set->items[i]);
    qsort_r(files->items, count, sizeof *files->items, by_file, set);
    change_ref first = 0;
    for (size_t i = 0; i < count; i++) {
        change_ref ref = files->items[i];
        struct file_id id = change_before(set, item_at(set, ref)).id;
        if (!first || compare_file(set, first, &id) != 0)
            files->items[files->count++] = first = ref;
        else if (is_removed(set, ref) && !is_removed(set, files->items[files->count - 1]))
            files->items[files->count++] = ref;
        set_origin(set, ref, first);
    }
}

/* The index of the first file whose ID is not less than this one. */
static size_t find_file(const struct change_set *set, const struct known_files *files,
                        const struct file_id *id)
{
    size_t low = 0, high = files->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_file(set, files->items[middle], id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static change_ref file_at(const struct change_set *set, const struct known_files *files,
                          size_t index, const struct file_id *id)
{
    return index < files->count && compare_file(set, files->items[index], id) == 0
               ? files->items[index]
               : 0;
}

static void link_parent(struct change_set *set, struct path_change *change)
{
    char space[PATH_MAX], above_space[PATH_MAX];
    const char *path = change_path(set, change, space);
    change_ref above = change_ref_of(set, change) - 1;
    while (above && !path_within(path, change_path(set, item_at(set, above), above_space)))
        above = item_at(set, above)->parent;
    change->parent = above;
    if (above)
        item_at(set, above)->has_children = true;
}

static void link_file(struct change_set *set, const struct known_files *files,
                      struct path_change *change)
{
    if (!change->after_mode)
        return;
    struct file_id id = change_after(set, change).id;
    size_t index = find_file(set, files, &id);
    change_ref first = file_at(set, files, index, &id);
    if (!first || (item_at(set, first)->before_mode ^ change->after_mode) & S_IFMT)
        return;
    change->after_origin = item_at(set, first)->origin;
    change_ref left = is_removed(set, first) ? first : file_at(set, files, index + 1, &id);
    if (change->kind != PATH_ADDED || !is_removed(set, left))
        return;
    change->partner = left;
    item_at(set, left)->partner = change_ref_of(set, change);
    change->kind = item_at(set, left)->kind = PATH_MOVED;
}

bool change_set_load(struct change_set *set, const struct stored_run *run, struct error *error)
{
    *set = (struct change_set){0};
    if (!list_changes(set, run, error))
        return false;
    if (!set->count)
        return true;
    struct known_files files = {allocate(set->count * sizeof *files.items, error)};
    if (!files.items)
        return false;
    sort_files(set, &files);
    for (size_t i = 0; i < set->count; i++) {
        link_parent(set, &set->items[i]);
        link_file(set, &files, &set->items[i]);
    }
    free(files.items);
    return true;
}

void change_set_free(struct change_set *set)
{
    free(set->items);
    buffer_free(&set->packed.bytes);
    *set = (struct change_set){0};
}
