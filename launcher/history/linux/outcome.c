#include "launcher/history/linux/outcome.h"

#include "base/fd.h"
#include "base/linux/no_links.h"
#include "base/strvec.h"
#include "launcher/history/linux/key_marks.h"
#include "launcher/history/linux/parent_cache.h"
#include "launcher/history/linux/write_times.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define OUTCOME_FILE "outcome"
#define OUTCOME_SIZE (FILE_STATE_ENCODED_SIZE + 1)
#define MOST_UNWRITTEN_BYTES 65536

struct outcome_pass {
    const struct stored_run *run;
    bool just_ended;
    FILE *journal, *known;
    int file;   /* to which new outcomes are added, or -1 */
    off_t size; /* of its whole outcomes */
    struct buffer record, extra, unwritten;
    struct parent_cache parents;
    struct strvec stale_links;
    struct write_times times;
};

enum change_kind outcome_kind(const struct outcome *outcome)
{
    const struct file_state *before = &outcome->record.before, *after = &outcome->after;
    if (outcome->flags & OUTCOME_UNKNOWN)
        return before->mode ? PATH_MODIFIED : PATH_ADDED;
    if (!before->mode || !after->mode)
        return before->mode ? PATH_REMOVED : after->mode ? PATH_ADDED : PATH_UNCHANGED;
    bool same = before->mode == after->mode && before->digest == after->digest;
    return same && !(outcome->flags & OUTCOME_DIFFERS) ? PATH_UNCHANGED : PATH_MODIFIED;
}

static bool contents_differ(struct outcome_pass *pass, const struct outcome *outcome)
{
    const struct journal_record *record = &outcome->record;
    if ((record->before.mode ^ outcome->after.mode) & S_IFMT)
        return true;
    if (S_ISLNK(record->before.mode))
        return record->extra.left != pass->extra.size ||
               memcmp(record->extra.at, buffer_text(&pass->extra), pass->extra.size) != 0;
    if (!S_ISREG(record->before.mode))
        return false;
    struct saved_name saved = journal_contents_name(&record->before.id);
    if (faccessat(pass->run->folder, saved.text, F_OK, 0) != 0)
        return !file_id_equal(&record->before.id, &outcome->after.id);
    return !file_same_bytes(pass->run->folder, saved.text,
                            parent_cache_open(&pass->parents, record->path),
                            parent_cache_name(record->path));
}

/* The store needs no link to a file that an undo will find at a path of the journal. One in place
 * of the saved contents is left by a run that was killed just before a removal. */
static void find_stale_links(struct outcome_pass *pass, const struct file_state *after)
{
    if (!S_ISREG(after->mode) || after->links < 2 || (pass->run->live && !pass->just_ended))
        return;
    const struct saved_name names[] = {journal_link_name(&after->id),
                                       journal_contents_name(&after->id)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct file_state saved;
        if (file_state_read(pass->run->folder, names[i].text, &saved, NULL) == 0 && saved.mode &&
            file_id_equal(&saved.id, &after->id))
            strvec_add(&pass->stale_links, names[i].text);
    }
}

/* The first folder on the way to the path that can't be searched, or -1. */
static int open_closed_folder(const char *path)
{
    for (size_t length = strlen(path); length-- > 1;) {
        int folder = path[length] == '/' ? open_without_links(AT_FDCWD, path, length) : -1;
        if (folder >= 0)
            return folder;
    }
    return -1;
}

static void take_outcome(struct outcome_pass *pass, struct outcome *outcome);

/* The run may have moved a file into a folder and then closed that, which would hide the file from
 * an undo. So the folder is opened for a moment. */
static bool take_outcome_in_closed_folder(struct outcome_pass *pass, struct outcome *outcome)
{
    struct stat status;
    AUTO_FD int folder = pass->file < 0 ? -1 : open_closed_folder(outcome->record.path);
    if (folder < 0 || fstat(folder, &status) != 0 || status.st_mode & S_IXUSR ||
        file_set_mode(folder, status.st_mode | S_IXUSR) != 0)
        return false;
    take_outcome(pass, outcome);
    parent_cache_clear(&pass->parents);
    return file_set_mode(folder, status.st_mode) == 0;
}

static void take_outcome(struct outcome_pass *pass, struct outcome *outcome)
{
    struct file_state *after = &outcome->after;
    int result = parent_cache_read(&pass->parents, outcome->record.path, after, &pass->extra);
    if (result == EACCES && take_outcome_in_closed_folder(pass, outcome))
        return;
    if (result != 0) {
        *after = (struct file_state){0};
        outcome->flags = OUTCOME_UNKNOWN;
        return;
    }
    outcome->flags = contents_differ(pass, outcome) ? OUTCOME_DIFFERS : 0;
    if ((!pass->just_ended && after->changed > pass->run->header.alive) ||
        write_times_show_other_writer(&pass->times, outcome->record.path, after))
        outcome->flags |= OUTCOME_TOO_LATE;
    find_stale_links(pass, after);
}

/* On a full disk the outcome is simply taken again next time. */
static void write_outcomes(struct outcome_pass *pass)
{
    struct buffer *bytes = &pass->unwritten;
    if (pass->file >= 0 && bytes->size &&
        (bytes->failed ||
         pwrite(pass->file, bytes->data, bytes->size, pass->size) != (ssize_t)bytes->size))
        fd_close(&pass->file);
    pass->size += (off_t)bytes->size;
    buffer_truncate(bytes, 0);
}

static void find_outcome(struct outcome_pass *pass, struct outcome *outcome)
{
    uint8_t bytes[OUTCOME_SIZE];
    if (pass->known && !feof(pass->known) && fread(bytes, sizeof bytes, 1, pass->known) == 1) {
        struct cursor in = cursor_over(bytes, sizeof bytes);
        file_state_decode(&outcome->after, &in);
        outcome->flags = cursor_u8(&in);
        pass->size += OUTCOME_SIZE;
        return;
    }
    take_outcome(pass, outcome);
    file_state_encode(&outcome->after, &pass->unwritten);
    buffer_add_u8(&pass->unwritten, outcome->flags);
    if (pass->unwritten.size > MOST_UNWRITTEN_BYTES)
        write_outcomes(pass);
}

/* A torn last record was written ahead of a change that then was never made. */
static bool visit_records(struct outcome_pass *pass, outcome_visitor *visit, void *context,
                          struct error *error)
{
    for (uint8_t prefix[4]; fread(prefix, sizeof prefix, 1, pass->journal) == 1;) {
        struct cursor in = cursor_over(prefix, sizeof prefix);
        size_t size = cursor_u32(&in);
        struct outcome outcome;
        if (size > JOURNAL_MAX_RECORD)
            return fail(error, "its journal is damaged");
        if (!buffer_reserve(&pass->record, size))
            return fail_memory(error);
        if (fread(pass->record.data, 1, size, pass->journal) != size)
            break;
        if (!journal_decode(&outcome.record, cursor_over(pass->record.data, size)))
            return fail(error, "its journal is damaged");
        find_outcome(pass, &outcome);
        if (!visit(context, &outcome))
            return fail_memory(error);
    }
    return !ferror(pass->journal) || fail_errno(error, "its journal can't be read");
}

static FILE *open_stream(int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!stream)
        fd_close(&fd);
    return stream;
}

bool outcome_visit(const struct stored_run *run, bool just_ended, outcome_visitor *visit,
                   void *context, struct error *error)
{
    struct outcome_pass pass = {run, just_ended, .file = -1};
    struct saved_name name = journal_run_name(run->id);
    if (just_ended || !run->live)
        pass.file = openat(run->folder, OUTCOME_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (pass.file >= 0 && flock(pass.file, LOCK_EX) != 0)
        fd_close(&pass.file);
    pass.known = open_stream(run->folder, OUTCOME_FILE);
    pass.journal = open_stream(run->folder, JOURNAL_FILE);
    bool ok = pass.journal && fseek(pass.journal, JOURNAL_HEADER_SIZE, SEEK_SET) == 0 &&
                      (errno = write_times_load(&pass.times, run->folder, run->header.started)) == 0
                  ? visit_records(&pass, visit, context, error)
                  : fail_errno(error, "its journal can't be read");
    write_outcomes(&pass);
    /* Last, because this changes the files' ctimes. */
    for (size_t i = 0; i < pass.stale_links.count; i++)
        unlinkat(run->folder, pass.stale_links.items[i], 0);
    fd_close(&pass.file);
    if (pass.known)
        (void)fclose(pass.known);
    if (pass.journal)
        (void)fclose(pass.journal);
    buffer_free(&pass.record);
    buffer_free(&pass.extra);
    buffer_free(&pass.unwritten);
    parent_cache_clear(&pass.parents);
    strvec_free(&pass.stale_links);
    write_times_free(&pass.times);
    return ok || fail_within(error, "can't use run %s", name.text);
}

bool outcome_is_taken(const struct stored_run *run)
{
    return faccessat(run->folder, OUTCOME_FILE, F_OK, 0) == 0;
}

struct counting {
    struct change_counts *counts;
    struct key_marks files; /* PATH_ADDED or PATH_REMOVED for each that lacks the other */
};

/* A file that left one path and came to a new one has moved. */
static bool count_outcome(void *context, const struct outcome *outcome)
{
    struct counting *counting = context;
    enum change_kind kind = outcome_kind(outcome);
    enum change_kind other = kind == PATH_ADDED ? PATH_REMOVED : PATH_ADDED;
    const struct file_id *id = kind == PATH_ADDED ? &outcome->after.id : &outcome->record.before.id;
    if (kind != PATH_UNCHANGED && strstr(outcome->record.path, "/.git/")) {
        counting->counts->in_git++;
        return true;
    }
    if ((kind != PATH_ADDED && kind != PATH_REMOVED) || outcome->flags & OUTCOME_UNKNOWN) {
        counting->counts->of[kind]++;
        return true;
    }
    bool moved = key_marks_get(&counting->files, id, sizeof *id) == other;
    counting->counts->of[other] -= moved;
    counting->counts->of[moved ? PATH_MOVED : kind]++;
    return key_marks_set(&counting->files, id, sizeof *id, moved ? 0 : kind);
}

bool outcome_count(const struct stored_run *run, bool just_ended, struct change_counts *counts,
                   struct error *error)
{
    struct counting counting = {counts};
    *counts = (struct change_counts){0};
    bool ok = (key_marks_init(&counting.files) || fail_errno(error, "can't get random bytes")) &&
              outcome_visit(run, just_ended, count_outcome, &counting, error);
    key_marks_free(&counting.files);
    return ok;
}
