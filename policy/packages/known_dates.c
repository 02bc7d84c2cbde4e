#include "policy/packages/known_dates.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/packages/malware_list.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Both times have this many digits, so that a line which was cut short can't give an older date. */
#define TIME_WIDTH 12
#define TIMES_SIZE ((size_t)2 * (1 + TIME_WIDTH))

struct known_date {
    struct table_key key;
    int64_t published;
};

void known_dates_open(struct known_dates *dates, const struct context *context, bool writable)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct error ignored;
    struct stat status;
    *dates = (struct known_dates){.fd = -1};
    if (!packages_state_path(context, "", folder, &ignored) ||
        !packages_state_path(context, "dates", path, &ignored) ||
        (writable && !file_make_folders(folder, 0700, &ignored)))
        return;
    if (writable && stat(path, &status) == 0 && (size_t)status.st_size > KNOWN_DATES_MAX_BYTES)
        (void)unlink(path);
    dates->fd = open(path,
                     O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK |
                         (writable ? O_RDWR | O_APPEND | O_CREAT : O_RDONLY),
                     0600);
}

void known_dates_close(struct known_dates *dates)
{
    fd_close(&dates->fd);
    buffer_free(&dates->text);
    table_free(&dates->table);
    arena_free(&dates->arena);
}

static void index_line(struct known_dates *dates, const char *line, size_t length, int64_t now)
{
    uint64_t published, noted;
    if (length <= TIMES_SIZE)
        return;
    const char *times = line + length - TIMES_SIZE;
    if (times[0] != '\t' || !text_number(times + 1, TIME_WIDTH, INT64_MAX, &published) ||
        !text_number(times + 2 + TIME_WIDTH, TIME_WIDTH, INT64_MAX, &noted) ||
        now - (int64_t)noted > KNOWN_DATES_DAYS * SECONDS_PER_DAY)
        return;
    struct known_date *date = table_find(&dates->table, line, length - TIMES_SIZE);
    if (!date) {
        if (!(date = arena_alloc(&dates->arena, 1, sizeof *date)))
            return;
        date->key = (struct table_key){line, length - TIMES_SIZE};
        if (!table_add(&dates->table, &date->key))
            return;
    }
    date->published = (int64_t)published;
}

static void load_dates(struct known_dates *dates)
{
    struct error ignored;
    bool wanted = !dates->loaded && dates->fd >= 0;
    dates->loaded = true;
    if (!wanted || !file_read_fd(dates->fd, 2 * KNOWN_DATES_MAX_BYTES, &dates->text, &ignored))
        return;
    int64_t now = time(NULL);
    const char *line = buffer_text(&dates->text);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        index_line(dates, line, (size_t)(end - line), now);
}

static void add_date_key(const struct package_request *request, const char *source,
                         struct buffer *out)
{
    char package[PACKAGE_TEXT_SIZE];
    package_format(&request->package, package);
    buffer_printf(out, "%s\t%s\t%s", package, request->file, source);
}

int64_t known_dates_find(struct known_dates *dates, const struct package_request *request,
                         const char *source)
{
    AUTO_BUFFER struct buffer key = {0};
    load_dates(dates);
    add_date_key(request, source, &key);
    const struct known_date *date =
        key.failed ? NULL : table_find(&dates->table, key.data, key.size);
    return date ? date->published : 0;
}

int64_t known_dates_find_any(struct known_dates *dates, const struct package *package)
{
    char text[PACKAGE_TEXT_SIZE];
    int64_t latest = 0;
    load_dates(dates);
    package_format(package, text);
    for (size_t i = 0; i < dates->table.capacity; i++) {
        const struct known_date *date = (const struct known_date *)dates->table.items[i];
        const char *rest = date ? after_prefix(date->key.bytes, text) : NULL;
        if (rest && *rest == '\t' && date->published > latest)
            latest = date->published;
    }
    return latest;
}

void known_dates_add(struct known_dates *dates, const struct package_request *request,
                     const char *source, int64_t published)
{
    AUTO_BUFFER struct buffer line = {0};
    if (dates->fd < 0 || dates->written > KNOWN_DATES_MAX_BYTES ||
        known_dates_find(dates, request, source) == published)
        return;
    add_date_key(request, source, &line);
    buffer_printf(&line, "\t%0*" PRId64 "\t%0*" PRId64 "\n", TIME_WIDTH, published, TIME_WIDTH,
                  (int64_t)time(NULL));
    dates->written += line.size;
    if (line.failed || !fd_write_all(dates->fd, line.data, line.size))
        fd_close(&dates->fd);
}
