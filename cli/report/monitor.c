#include "cli/report/monitor.h"

#include "base/async_writer.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"
#include "policy/audit/log_file.h"
#include "policy/audit/record_text.h"
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <unistd.h>

#define MAX_REMEMBERED 2048
#define MAX_QUEUED_BYTES ((size_t)1 << 20)

struct seen {
    struct table_key key; /* the line without its head */
    enum record_layer layer;
    uint64_t repeats;
    struct seen *next;
};

struct monitor {
    const char *program;
    struct async_writer *writer;
    struct table table;
    struct seen *first, **end;
    struct arena arena;
    uint64_t dropped;
    char file[PATH_MAX];
};

/* Whether the file is empty, or begins as record_add_monitor_head begins a line. */
static bool is_monitor_log(int fd)
{
    char head[NAME_MAX + 64] = {0};
    ssize_t size = pread(fd, head, sizeof head - 1, 0);
    return size == 0 ||
           (size > 0 && fnmatch("\\[*] [0-9][0-9]:[0-9][0-9]:[0-9][0-9] *", head, 0) == 0);
}

/* A relative path starts where picket was started, which --workspace does not change. */
static int open_destination(const struct context *context, const char *path, char file[PATH_MAX],
                            struct error *error)
{
    AUTO_LOG_PLACE struct log_place place = {.folder = -1};
    char absolute[PATH_MAX] = "";
    bool is_stream;
    if ((path[0] != '/' && !getcwd(absolute, sizeof absolute)) ||
        !path_join(absolute, absolute, path)) {
        error_set(error, "can't write to %s: its full path is unknown or too long", path);
        return -1;
    }
    if (!log_place_find(&place, context, absolute, false, error))
        return -1;
    AUTO_FD int fd = log_file_open(&place, &is_stream, error);
    text_copy(file, PATH_MAX, fd < 0 || is_stream || place.is_magic ? "" : place.path);
    if (fd < 0 || is_stream || is_monitor_log(fd))
        return fd_take(&fd);
    error_set(error, "%s is not a log of picket's; move it, or choose another file", path);
    return -1;
}

struct monitor *monitor_open(const struct context *context, const char *program, const char *path,
                             struct error *error)
{
    char file[PATH_MAX];
    int fd = open_destination(context, path ? path : "/dev/stderr", file, error);
    if (fd < 0)
        return NULL;
    struct async_writer *writer = async_writer_new(fd, MAX_QUEUED_BYTES, ASYNC_LINES);
    struct monitor *monitor = writer ? malloc(sizeof *monitor) : NULL;
    if (!monitor) {
        async_writer_free(writer);
        error_set(error, "out of memory");
        return NULL;
    }
    *monitor = (struct monitor){.program = program, .writer = writer, .end = &monitor->first};
    text_copy(monitor->file, PATH_MAX, file);
    return monitor;
}

const char *monitor_file(const struct monitor *monitor)
{
    return monitor->file[0] ? monitor->file : NULL;
}

static void add_gap(const struct monitor *monitor, struct buffer *out)
{
    if (!monitor->dropped)
        return;
    record_add_monitor_head(monitor->program, NULL, time(NULL), out);
    buffer_printf(out, "%" PRIu64 " lines were dropped: the reader is too slow\n",
                  monitor->dropped);
}

/* `text` must already be escaped for printing. */
static void print_line(struct monitor *monitor, const char *topic, const char *text,
                       uint64_t repeats)
{
    AUTO_BUFFER struct buffer line = {0};
    add_gap(monitor, &line);
    record_add_monitor_head(monitor->program, topic, time(NULL), &line);
    if (repeats)
        buffer_printf(&line, "%" PRIu64 " more time%s: ", repeats, repeats == 1 ? "" : "s");
    buffer_printf(&line, "%s\n", text);
    monitor->dropped = async_writer_put(monitor->writer, &line) ? 0 : monitor->dropped + 1;
}

/* Prints the counts of repeats and empties the table. These lines have no ✗ or ✓, so that counting
 * those marks gives the number of distinct decisions. */
static void print_repeats(struct monitor *monitor)
{
    for (const struct seen *seen = monitor->first; seen; seen = seen->next)
        if (seen->repeats)
            print_line(monitor, record_layer_name(seen->layer),
                       (const char *)seen->key.bytes + sizeof "✗ " - 1, seen->repeats);
    table_free(&monitor->table);
    arena_free(&monitor->arena);
    monitor->table = (struct table){0};
    monitor->arena = (struct arena){0};
    monitor->first = NULL;
    monitor->end = &monitor->first;
}

static void remember_line(struct monitor *monitor, enum record_layer layer,
                          const struct buffer *text)
{
    if (monitor->table.count >= MAX_REMEMBERED)
        print_repeats(monitor);
    struct seen *seen = arena_alloc(&monitor->arena, 1, sizeof *seen);
    const char *copy = arena_text(&monitor->arena, text->data);
    if (!seen || !copy)
        return;
    *seen = (struct seen){.key = {copy, text->size}, .layer = layer};
    if (!table_add(&monitor->table, &seen->key))
        return;
    *monitor->end = seen;
    monitor->end = &seen->next;
}

void monitor_record(struct monitor *monitor, const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    record_add_monitor_body(record, &text);
    if (text.failed)
        return;
    struct seen *seen = table_find(&monitor->table, text.data, text.size);
    if (seen) {
        seen->repeats++;
        return;
    }
    remember_line(monitor, record->layer, &text);
    print_line(monitor, record_layer_name(record->layer), text.data, 0);
}

void monitor_note(struct monitor *monitor, const char *topic, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    text_add_printable(&printable, text);
    print_line(monitor, topic, buffer_text(&printable), 0);
}

void monitor_hold(struct monitor *monitor, bool held)
{
    async_writer_hold(monitor->writer, held);
}

bool monitor_close(struct monitor *monitor)
{
    AUTO_BUFFER struct buffer gap = {0};
    if (!monitor)
        return true;
    print_repeats(monitor);
    add_gap(monitor, &gap);
    bool drained = async_writer_drain(monitor->writer);
    if (drained && gap.size)
        drained = async_writer_put(monitor->writer, &gap) && async_writer_drain(monitor->writer);
    async_writer_free(monitor->writer);
    free(monitor);
    return drained;
}
