#include "launcher/history/linux/write_times.h"

#include "base/fd.h"
#include "base/table.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* An entry is a hash above a time in ticks. A scan's hash is 0. Two names with one hash only make
 * an edit look like the run's, which the undo then saves. */
#define TIME_BITS 28
#define LAST_TICK ((UINT64_C(1) << TIME_BITS) - 1)
#define TICK_NS (NANOSECONDS / 10)
#define SCAN_KEY 0
/* A call's descriptor reaches the command within this time. */
#define CALL_TICKS 5
#define READ_ENTRIES 512

static uint64_t tick_of(uint64_t started, uint64_t time)
{
    uint64_t tick = time > started ? (time - started) / TICK_NS : 0;
    return tick < LAST_TICK ? tick : LAST_TICK;
}

static uint64_t key_of(const void *bytes, size_t size)
{
    return (table_hash(bytes, size) | 1) << TIME_BITS;
}

/* A path with no entry counts as written at CALL_TICKS, so a short run needs none. */
void write_times_add_path(struct buffer *out, uint64_t started, const char *path)
{
    uint64_t tick = tick_of(started, file_time_now());
    if (tick > CALL_TICKS)
        buffer_add_u64(out, key_of(path, strlen(path)) | tick);
}

void write_times_add_file(struct buffer *out, uint64_t started, const struct file_id *id)
{
    buffer_add_u64(out, key_of(id, sizeof *id) | tick_of(started, file_time_now()));
}

void write_times_add_scan(struct buffer *out, uint64_t started, uint64_t when)
{
    buffer_add_u64(out, SCAN_KEY | tick_of(started, when));
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Keeps every scan, and each file's last entry. */
static void sort_entries(struct write_times *times)
{
    uint64_t *entries = times->entries;
    size_t kept = 0;
    if (times->count)
        qsort(entries, times->count, sizeof *entries, by_value);
    for (size_t i = 0; i < times->count; i++)
        if (entries[i] <= LAST_TICK || i + 1 == times->count ||
            (entries[i] ^ entries[i + 1]) > LAST_TICK)
            entries[kept++] = entries[i];
    times->count = kept;
}

static bool make_room(struct write_times *times, size_t *capacity)
{
    sort_entries(times);
    *capacity = times->count + times->count / 2 + READ_ENTRIES;
    uint64_t *entries = reallocarray(times->entries, *capacity, sizeof *entries);
    if (entries)
        times->entries = entries;
    return entries != NULL;
}

int write_times_load(struct write_times *times, int folder, uint64_t started)
{
    uint64_t chunk[READ_ENTRIES];
    size_t capacity = 0;
    *times = (struct write_times){started};
    AUTO_FD int fd = openat(folder, WRITE_TIMES_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : errno;
    for (ssize_t size = sizeof chunk; size == sizeof chunk;) {
        if ((size = read(fd, chunk, sizeof chunk)) < 0 ||
            (capacity - times->count < READ_ENTRIES && !make_room(times, &capacity)))
            return errno;
        for (struct cursor in = cursor_over(chunk, (size_t)size); in.left >= sizeof *chunk;)
            times->entries[times->count++] = cursor_u64(&in);
    }
    sort_entries(times);
    return 0;
}

void write_times_free(struct write_times *times)
{
    free(times->entries);
    *times = (struct write_times){0};
}

/* The key's first tick from `tick` on, or else `otherwise`. */
static uint64_t find_tick(const struct write_times *times, uint64_t key, uint64_t tick,
                          uint64_t otherwise)
{
    size_t low = 0, high = times->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (times->entries[middle] < key + tick)
            low = middle + 1;
        else
            high = middle;
    }
    return low < times->count && (times->entries[low] & ~LAST_TICK) == key
               ? times->entries[low] & LAST_TICK
               : otherwise;
}

bool write_times_has_file(const struct write_times *times, const struct file_id *id)
{
    return find_tick(times, key_of(id, sizeof *id), 0, UINT64_MAX) != UINT64_MAX;
}

bool write_times_show_other_writer(const struct write_times *times, const char *path,
                                   const struct file_state *state)
{
    if (!S_ISREG(state->mode) || state->modified.tv_sec < 0)
        return false;
    uint64_t by_path = find_tick(times, key_of(path, strlen(path)), 0, CALL_TICKS);
    uint64_t by_file = find_tick(times, key_of(&state->id, sizeof state->id), 0, 0);
    uint64_t done = (by_path > by_file ? by_path : by_file) + CALL_TICKS;
    uint64_t scanned = find_tick(times, SCAN_KEY, done, LAST_TICK);
    uint64_t modified =
        (uint64_t)state->modified.tv_sec * NANOSECONDS + (uint64_t)state->modified.tv_nsec;
    /* The ctime shows that the time is not one that the run set ahead. The scan takes time too. */
    return tick_of(times->started, modified < state->changed ? modified : state->changed) >
           scanned + 1;
}
