#include "launcher/history/linux/recorder.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/history/linux/key_marks.h"
#include "launcher/history/linux/run_writer.h"
#include "launcher/history/linux/write_times.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOST_PENDING_BYTES 65536
#define MOST_DEPTH 512

/* The marks of a file. A path that is in the journal has WANTED. */
enum {
    WANTED = 1, /* it was at a path of the journal, so its contents must not be lost */
    SAVED = 2,
    SHARED = 4, /* it had several names, and the store has no link to it yet */
};

struct recorder {
    struct recorder_options options;
    struct run_writer writer;
    struct buffer extra, path;
    struct key_marks paths, files;
    /* A rename through the broker's own copy removes two files. */
    struct file_id linked[2];
    size_t linked_count;
};

struct recorder *recorder_new(const struct recorder_options *options)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder || !key_marks_init(&recorder->paths) || !key_marks_init(&recorder->files)) {
        free(recorder);
        return NULL;
    }
    recorder->options = *options;
    run_writer_init(&recorder->writer, options->root, options->store, options->keep_ns,
                    options->undoes);
    return recorder;
}

void recorder_renew(struct recorder *recorder)
{
    run_writer_renew(&recorder->writer);
}

void recorder_end(struct recorder *recorder, bool whole)
{
    if (!recorder)
        return;
    run_writer_end(&recorder->writer, whole);
    buffer_free(&recorder->extra);
    buffer_free(&recorder->path);
    key_marks_free(&recorder->paths);
    key_marks_free(&recorder->files);
    free(recorder);
}

uint32_t recorder_run(const struct recorder *recorder)
{
    return recorder->writer.run;
}

static bool is_recorded(const struct recorder *recorder, const char *path, size_t length)
{
    return key_marks_get(&recorder->paths, path, length) != 0;
}

static void note_time(struct recorder *recorder, const char *path)
{
    write_times_add_path(&recorder->writer.pending_times, recorder->writer.header.started, path);
}

void recorder_note_open(struct recorder *recorder, const char *path)
{
    if (is_recorded(recorder, path, strlen(path)))
        note_time(recorder, path);
}

/* What can't be written now goes with the next change. */
void recorder_note_scan(struct recorder *recorder, uint64_t began)
{
    if (!recorder->writer.run)
        return;
    write_times_add_scan(&recorder->writer.pending_times, recorder->writer.header.started, began);
    run_writer_flush_times(&recorder->writer);
}

static unsigned marks_of(const struct recorder *recorder, const struct file_id *id)
{
    return key_marks_get(&recorder->files, id, sizeof *id);
}

static bool mark_file(struct recorder *recorder, const struct file_id *id, unsigned marks)
{
    return key_marks_set(&recorder->files, id, sizeof *id, marks);
}

/* The state's extra bytes are in recorder->extra. */
static int add_record(struct recorder *recorder, const char *path, const struct file_state *state)
{
    struct buffer *pending = &recorder->writer.pending;
    size_t size = pending->size;
    int result = size > MOST_PENDING_BYTES ? run_writer_flush(&recorder->writer) : 0;
    if (result != 0)
        return result;
    size = pending->size;
    journal_encode(&(struct journal_record){path, *state,
                                            cursor_over(recorder->extra.data,
                                                        state->mode ? recorder->extra.size : 0)},
                   pending);
    bool is_new_file = S_ISREG(state->mode) && !marks_of(recorder, &state->id);
    if (!pending->failed &&
        (!is_new_file ||
         mark_file(recorder, &state->id, state->links > 1 ? WANTED | SHARED : WANTED)) &&
        key_marks_set(&recorder->paths, path, strlen(path), WANTED))
        return 0;
    pending->failed = false;
    buffer_truncate(pending, size);
    return ENOMEM;
}

/* Reads the state, and records it if this is the path's first change. */
static int note_path(struct recorder *recorder, const char *path, int folder, const char *name,
                     struct file_state *state)
{
    if (is_recorded(recorder, path, strlen(path)))
        return file_state_read(folder, name, state, NULL);
    int result = file_state_read(folder, name, state, &recorder->extra);
    return result != 0 ? result : add_record(recorder, path, state);
}

/* A new or lost entry changes its folder's modification time, and so does an undo that replaces a
 * file. */
static int note_parent(struct recorder *recorder, struct recorder_place place)
{
    struct file_state state;
    size_t length = (size_t)(path_base(place.path) - place.path);
    length -= length > 1;
    if (is_recorded(recorder, place.path, length))
        return 0;
    AUTO_FREE char *parent = strndup(place.path, length);
    return parent ? note_path(recorder, parent, place.parent, ".", &state) : ENOMEM;
}

static const char *name_of(struct recorder_place place)
{
    return place.path[1] ? path_base(place.path) : ".";
}

static int copy_contents(const struct recorder *recorder, struct recorder_place place,
                         const char *saved, uint64_t size)
{
    AUTO_FD int from = file_open_as_owner(place.parent, name_of(place), O_RDONLY);
    return from < 0 ? errno : run_writer_save_copy(&recorder->writer, from, saved, size);
}

/* A hard link will do only for a file's last name, since nothing can write to the file then. */
static int save_contents(struct recorder *recorder, struct recorder_place place,
                         const struct file_state *state, bool removes)
{
    unsigned marks = S_ISREG(state->mode) ? marks_of(recorder, &state->id) : 0;
    if (marks & SHARED && removes && state->links > 1) {
        struct saved_name link = journal_link_name(&state->id);
        if (linkat(place.parent, name_of(place), recorder->writer.folder, link.text, 0) == 0)
            mark_file(recorder, &state->id, marks &= ~(unsigned)SHARED);
    }
    if (!(marks & WANTED) || marks & SAVED)
        return 0;
    if (state->size > recorder->options.max_size ||
        recorder->writer.header.saved_bytes > recorder->options.max_size - state->size)
        return RECORDER_FULL;
    struct saved_name saved = journal_contents_name(&state->id);
    bool linked = removes && state->links == 1 &&
                  linkat(place.parent, name_of(place), recorder->writer.folder, saved.text, 0) == 0;
    int result = linked ? 0 : copy_contents(recorder, place, saved.text, state->size);
    if (result != 0)
        return result;
    if (linked)
        recorder->linked[recorder->linked_count++ % COUNT_OF(recorder->linked)] = state->id;
    recorder->writer.header.saved_bytes += state->size;
    mark_file(recorder, &state->id, marks | SAVED);
    return 0;
}

/* A saved link with a second name belongs to a file that is still in its place. */
void recorder_take_back(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->linked_count && i < COUNT_OF(recorder->linked); i++) {
        const struct file_id *id = &recorder->linked[i];
        struct saved_name saved = journal_contents_name(id);
        struct file_state state;
        if (file_state_read(recorder->writer.folder, saved.text, &state, NULL) != 0 ||
            state.links < 2 || unlinkat(recorder->writer.folder, saved.text, 0) != 0)
            continue;
        recorder->writer.header.saved_bytes -= state.size < recorder->writer.header.saved_bytes
                                                   ? state.size
                                                   : recorder->writer.header.saved_bytes;
        mark_file(recorder, id, marks_of(recorder, id) & ~(unsigned)SAVED);
    }
    recorder->linked_count = 0;
}

/* A build's output must leave room for the sources, and is not worth a refusal. */
static bool is_surplus_output(const struct recorder *recorder, struct recorder_place place)
{
    const struct recorder_options *options = &recorder->options;
    struct file_state state;
    return options->output && fs_find(options->output, FS_ALLOW_WRITE, place.path) &&
           !is_recorded(recorder, place.path, strlen(place.path)) &&
           file_state_read(place.parent, name_of(place), &state, NULL) == 0 &&
           S_ISREG(state.mode) &&
           recorder->writer.header.saved_bytes + state.size > options->max_size / 2;
}

static bool is_excluded(const struct recorder *recorder, struct recorder_place place)
{
    const struct fs_rules *excluded = recorder->options.excluded;
    return (excluded && fs_find(excluded, FS_ALLOW_WRITE, place.path)) ||
           is_surplus_output(recorder, place);
}

/* A cache that can't be counted must still be writable. */
static void count_excluded(struct recorder *recorder)
{
    recorder->writer.header.excluded++;
    if (run_writer_begin(&recorder->writer) == 0)
        recorder_renew(recorder);
}

/* What the run moved into an excluded folder is still saved before it is lost there. */
static int prepare_change(struct recorder *recorder, struct recorder_place place,
                          enum recorder_change change, bool excluded)
{
    struct file_state state = {0};
    bool loses = change == RECORD_CONTENTS || change == RECORD_REMOVAL;
    int result = 0;
    if (!excluded && place.path[1])
        result = note_parent(recorder, place);
    if (result == 0 && excluded && loses)
        result = file_state_read(place.parent, name_of(place), &state, NULL);
    else if (result == 0 && !excluded)
        result = note_path(recorder, place.path, place.parent, name_of(place), &state);
    if (change != RECORD_REMOVAL)
        recorder_note_open(recorder, place.path);
    if ((change == RECORD_CONTENTS || change == RECORD_ATTRIBUTES) && S_ISREG(state.mode) &&
        state.links > 1 && (!excluded || marks_of(recorder, &state.id)))
        write_times_add_file(&recorder->writer.pending_times, recorder->writer.header.started,
                             &state.id);
    if (result != 0 || (result = run_writer_flush(&recorder->writer)) != 0 || !loses)
        return result;
    return save_contents(recorder, place, &state, change == RECORD_REMOVAL);
}

int recorder_before(struct recorder *recorder, struct recorder_place place,
                    enum recorder_change change)
{
    bool excluded = is_excluded(recorder, place);
    if (excluded && change != RECORD_ATTRIBUTES)
        count_excluded(recorder);
    return prepare_change(recorder, place, change, excluded);
}

/* A walk over a folder that is about to move. recorder->path is the path being recorded. */
struct folder_walk {
    struct recorder *recorder;
    bool absent; /* the paths are those that the entries will have, where nothing is now */
    unsigned depth;
};

static int walk_folder(struct folder_walk *walk, int parent, const char *name);

static int walk_entry(struct folder_walk *walk, int folder, const struct dirent *entry)
{
    struct recorder *recorder = walk->recorder;
    struct buffer *path = &recorder->path;
    struct file_state state = {.mode = (uint32_t)DTTOIF(entry->d_type)};
    size_t length = path->size;
    int result = 0;
    buffer_printf(path, "/%s", entry->d_name);
    if (path->failed)
        return ENOMEM;
    if (walk->absent)
        note_time(recorder, path->data);
    if (!is_recorded(recorder, path->data, path->size))
        result = walk->absent ? add_record(recorder, path->data, &(struct file_state){0})
                              : note_path(recorder, path->data, folder, entry->d_name, &state);
    if (result == 0 && !state.mode)
        result = file_state_read(folder, entry->d_name, &state, NULL);
    if (result == 0 && S_ISDIR(state.mode))
        result = walk_folder(walk, folder, entry->d_name);
    buffer_truncate(path, length);
    return result;
}

static int walk_folder(struct folder_walk *walk, int parent, const char *name)
{
    if (walk->depth == MOST_DEPTH)
        return ELOOP;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_close(&fd);
        return errno == ENOTDIR || errno == ELOOP || errno == ENOENT ? 0 : errno;
    }
    int result = 0;
    walk->depth++;
    for (const struct dirent *entry; result == 0;) {
        errno = 0;
        if (!(entry = readdir(folder))) {
            result = errno;
            break;
        }
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            result = walk_entry(walk, fd, entry);
    }
    walk->depth--;
    closedir(folder);
    return result;
}

/* Records what is in `folder`, if that is one, under the path `as`. */
static int note_contents(struct recorder *recorder, struct recorder_place folder, const char *as)
{
    buffer_free(&recorder->path);
    buffer_add_text(&recorder->path, as);
    return walk_folder(&(struct folder_walk){recorder, .absent = as != folder.path}, folder.parent,
                       name_of(folder));
}

/* What a tool builds in its cache and then moves into the project counts as new. */
static bool is_new_in_cache(const struct recorder *recorder, struct recorder_place place)
{
    struct file_state state;
    return is_excluded(recorder, place) && !is_recorded(recorder, place.path, strlen(place.path)) &&
           file_state_read(place.parent, name_of(place), &state, NULL) == 0 &&
           state.id.born >= recorder->writer.header.started - RUN_LEASE_NS / 100;
}

/* Where an undo must find a file again, it is followed even into an excluded folder. */
static bool is_followed(const struct recorder *recorder, struct recorder_place place)
{
    return !is_excluded(recorder, place) || is_recorded(recorder, place.path, strlen(place.path));
}

/* Such a move counts as a removal and a creation, so that the surplus file is never wanted. The
 * source lives on, so it is saved by a copy. */
static bool is_surplus_move(const struct recorder *recorder, struct recorder_place from,
                            struct recorder_place to)
{
    return is_surplus_output(recorder, to) ||
           (is_surplus_output(recorder, from) &&
            fs_find(recorder->options.output, FS_ALLOW_WRITE, to.path));
}

int recorder_before_move(struct recorder *recorder, struct recorder_place from,
                         struct recorder_place to, enum recorder_move move)
{
    bool exchanges = move == RECORD_EXCHANGE;
    enum recorder_change at_end = move == RECORD_RENAME ? RECORD_REMOVAL : RECORD_ENTRY;
    if (!is_followed(recorder, from) && !is_followed(recorder, to))
        return recorder_before(recorder, to, at_end);
    if (!exchanges && is_surplus_move(recorder, from, to)) {
        int result = move == RECORD_RENAME ? recorder_before(recorder, from, RECORD_CONTENTS) : 0;
        note_time(recorder, to.path);
        return result != 0 ? result : recorder_before(recorder, to, at_end);
    }
    bool keeps_source = exchanges || !is_new_in_cache(recorder, from);
    int result = 0;
    if (keeps_source)
        result = prepare_change(recorder, from,
                                move == RECORD_LINK ? RECORD_ATTRIBUTES : RECORD_ENTRY, false);
    /* All that exists comes first, because a path's first record is the one that counts. */
    if (result == 0 && keeps_source && move != RECORD_LINK)
        result = note_contents(recorder, from, from.path);
    if (result == 0 && move != RECORD_LINK)
        result = note_contents(recorder, to, to.path);
    if (result == 0 && move != RECORD_LINK)
        result = note_contents(recorder, from, to.path);
    if (result == 0 && exchanges)
        result = note_contents(recorder, to, from.path);
    note_time(recorder, to.path);
    return result != 0 ? result : prepare_change(recorder, to, at_end, false);
}
