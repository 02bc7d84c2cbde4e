#include "policy/fs/fs_index.h"

#include "base/text.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool fs_index_start(struct fs_index *index, size_t most)
{
    *index = (struct fs_index){calloc(most + 1, sizeof *index->entries)};
    return index->entries != NULL;
}

void fs_index_add(struct fs_index *index, const char *path, size_t number)
{
    index->entries[index->count++] = (struct fs_index_entry){path, number};
}

static int by_path(const void *left, const void *right)
{
    const struct fs_index_entry *a = left, *b = right;
    int order = strcasecmp(a->path, b->path);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

void fs_index_sort(struct fs_index *index)
{
    qsort(index->entries, index->count, sizeof *index->entries, by_path);
}

/* Tests the entries that share `length` bytes with `key`, which may include its terminator. */
static bool any_with_prefix(const struct fs_index *index, const char *key, size_t length,
                            fs_index_test *test, const void *context)
{
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncasecmp(index->entries[middle].path, key, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < index->count && strncasecmp(index->entries[low].path, key, length) == 0; low++)
        if (test(context, index->entries[low].number))
            return true;
    return false;
}

bool fs_index_any(const struct fs_index *index, const char *path, enum fs_index_reach reach,
                  fs_index_test *test, const void *context)
{
    char key[PATH_MAX + 1];
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++)
        if ((end == 1 || end == length || path[end] == '/') &&
            text_format(key, sizeof key, "%.*s", (int)end, path) &&
            any_with_prefix(index, key, end + 1, test, context))
            return true;
    return reach == FS_INDEX_ABOVE_AND_BELOW &&
           text_format(key, sizeof key, "%s/", length > 1 ? path : "") &&
           any_with_prefix(index, key, strlen(key), test, context);
}

void fs_index_free(struct fs_index *index)
{
    free(index->entries);
    *index = (struct fs_index){0};
}
