#include "launcher/history/linux/undo.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/history/linux/undo_git.h"
#include "launcher/history/linux/write_times.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

/* It exists from an undo's first change to its last, and holds a struct repair_mark before and
 * after each repair. */
#define UNDOING_FILE "undoing"

struct repair_mark {
    struct file_id id;
    uint64_t unfinished;
};

struct undo_work {
    struct undo undo;
    int marker;
    off_t marker_size;
    char temporary[32];
    const char *store;
    struct write_times times;
};

static int apply_record(const struct undo *undo, int file, const struct path_change *change,
                        bool sets_time)
{
    const struct file_state before = change_before(undo->set, change);
    int result = file_state_apply(file, &before, change_extra(undo->set, change));
    return result != 0 || !sets_time ? result : file_set_time(file, &before);
}

static struct saved_name contents_name(const struct undo *undo, const struct path_change *change)
{
    const struct file_id id = change_before(undo->set, change).id;
    return journal_contents_name(&id);
}

static struct saved_name link_name(const struct undo *undo, const struct undo_step *file)
{
    const struct file_id id = change_before(undo->set, undo_change_of(undo, file)).id;
    return journal_link_name(&id);
}

static const char *path_at(const struct undo *undo, change_ref ref, char space[PATH_MAX])
{
    return change_path(undo->set, change_at(undo->set, ref), space);
}

static int copy_saved(const struct undo *undo, const struct path_change *change, int to)
{
    struct saved_name saved = contents_name(undo, change);
    struct stat status;
    AUTO_FD int from = file_open_as_owner(undo->run->folder, saved.text, O_RDONLY);
    if (from < 0 || fstat(from, &status) != 0)
        return errno;
    return file_copy_bytes(from, to, (uint64_t)status.st_size);
}

/* Pass 1. */

static int mark_repair(struct undo_work *work, const struct file_id *id, bool unfinished)
{
    const struct repair_mark mark = {*id, unfinished};
    if (pwrite(work->marker, &mark, sizeof mark, work->marker_size) != sizeof mark)
        return ENOSPC;
    work->marker_size += (off_t)sizeof mark;
    return 0;
}

static int rewrite_contents(struct undo *undo, const char *path, const struct file_id *id,
                            const struct path_change *change)
{
    struct saved_name saved = contents_name(undo, change);
    struct file_state state;
    const char *name = parent_cache_name(path);
    int parent = parent_cache_open(&undo->parents, path);
    if (file_same_bytes(undo->run->folder, saved.text, parent, name))
        return 0;
    int result = undo_announce(undo, path, RECORD_CONTENTS, &parent);
    if (result != 0)
        return result;
    AUTO_FD int file = file_open_as_owner(parent, name, O_WRONLY);
    if (file < 0 || (result = file_state_read(parent, name, &state, NULL)) != 0)
        return result ? result : errno;
    if (!file_id_equal(&state.id, id))
        return ESTALE;
    return ftruncate(file, 0) == 0 ? copy_saved(undo, change, file) : errno;
}

/* In place, so that the file's other names get its old state too. */
static int repair_file(struct undo_work *work, const struct undo_step *file, const char *path,
                       const struct file_state *now, bool sets_time)
{
    struct undo *undo = &work->undo;
    const struct path_change *change = undo_change_of(undo, file);
    const struct file_state before = change_before(undo->set, change);
    AUTO_FD int fd = -1;
    if (!file->saved && file_state_equal(now, &before))
        return 0;
    int result = mark_repair(work, &now->id, true);
    if (result == 0 && file->saved)
        result = rewrite_contents(undo, path, &now->id, change);
    if (result == 0)
        result = undo_open(undo, path, now->mode, &fd);
    if (result == 0)
        result = apply_record(undo, fd, change, sets_time);
    return result != 0 ? result : mark_repair(work, &now->id, false);
}

static int stage_file(struct undo *undo, struct undo_step *file, const char *path)
{
    AUTO_PARENT_CACHE struct parent_cache staging = {0};
    AUTO_FREE char *staged = undo_staging_path(undo, file);
    int from, to = staged ? parent_cache_open(&staging, staged) : -1;
    int result =
        to < 0 ? errno
               : recorder_before(undo->recorder, (struct recorder_place){staged, to}, RECORD_ENTRY);
    if (result != 0 || (result = undo_announce(undo, path, RECORD_ENTRY, &from)) != 0)
        return result;
    if (renameat(from, parent_cache_name(path), to, parent_cache_name(staged)) != 0)
        return errno;
    undo_step_of(undo, file->holder)->vacated = true;
    file->staged = true;
    return 0;
}

/* A file with one name is better replaced, which is atomic. */
static bool needs_same_inode(const struct undo *undo, const struct undo_step *file,
                             const struct file_state *now)
{
    return !file->saved || now->links > 1 ||
           change_before(undo->set, undo_change_of(undo, file)).links > 1;
}

static void prepare_file(struct undo_work *work, struct undo_step *file)
{
    struct undo *undo = &work->undo;
    struct undo_step *holder = undo_step_of(undo, file->holder);
    if (!file->wanted || !holder || file->ready || file->staged)
        return;
    const struct file_state now = undo_state_now(undo, holder);
    if (!needs_same_inode(undo, file, &now))
        return;
    char space[PATH_MAX];
    const char *path = path_at(undo, file->holder, space);
    int result = repair_file(work, file, path, &now, holder->as_after);
    if (result == 0 && undo_holder_stays(undo, file->holder))
        file->ready = file->holder;
    else if (result == 0)
        result = stage_file(undo, file, path);
    if (result != 0)
        undo_leave(undo, holder, UNDO_FAILED, result);
}

/* Pass 2. A file that takes another's place replaces it in pass 3. */

static void clear_path(struct undo *undo, struct undo_step *step)
{
    const struct path_change *change = undo_change_of(undo, step);
    bool is_folder = S_ISDIR(step->now_mode);
    if (step->action != UNDO_RESTORE || !step->now_mode || step->vacated ||
        (change->before_mode && is_folder == S_ISDIR(change->before_mode)))
        return;
    char space[PATH_MAX];
    const char *path = change_path(undo->set, change, space);
    int parent, result = undo_announce(undo, path, RECORD_REMOVAL, &parent);
    if (result == 0 && unlinkat(parent, parent_cache_name(path), is_folder ? AT_REMOVEDIR : 0) != 0)
        result = errno;
    step->vacated = result == 0;
    if (result == 0)
        return;
    recorder_take_back(undo->recorder);
    undo_leave(undo, step, result == ENOTEMPTY ? UNDO_NOT_EMPTY : UNDO_FAILED, result);
}

/* Pass 3. Each of the first few makes the file under the temporary name. */

static int make_from_record(const struct undo_work *work, const struct path_change *change,
                            int parent)
{
    mode_t mode = change->before_mode;
    const char *name = work->temporary;
    AUTO_FD int file = -1;
    int result = 0;
    if (S_ISREG(mode)) {
        file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        result = file < 0 ? errno : copy_saved(&work->undo, change, file);
    } else {
        const char *target = (const char *)change_extra(work->undo.set, change).at;
        bool made = S_ISLNK(mode) ? symlinkat(target, parent, name) == 0
                                  : mknodat(parent, name, (mode & S_IFMT) | S_IWUSR, 0) == 0;
        file = made ? openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
        result = file < 0 ? errno : 0;
    }
    return result != 0 ? result : apply_record(&work->undo, file, change, true);
}

/* Whether the store has a link to the file, which still has a name that the run never used. */
static bool has_stored_link(const struct undo *undo, const struct undo_step *file,
                            struct file_state *state)
{
    struct saved_name link = link_name(undo, file);
    return change_before(undo->set, undo_change_of(undo, file)).links > 1 && !file->ready &&
           file_state_read(undo->run->folder, link.text, state, NULL) == 0 && state->links > 1;
}

static int make_temporary(struct undo_work *work, const struct undo_step *file, int parent,
                          bool from_link)
{
    const struct undo *undo = &work->undo;
    AUTO_PARENT_CACHE struct parent_cache source = {0};
    struct saved_name link = link_name(undo, file);
    if (!from_link && !file->ready)
        return make_from_record(work, undo_change_of(undo, file), parent);
    char space[PATH_MAX];
    const char *ready = from_link ? NULL : path_at(undo, file->ready, space);
    int from = from_link ? undo->run->folder : parent_cache_open(&source, ready);
    const char *name = from_link ? link.text : parent_cache_name(ready);
    return from >= 0 && linkat(from, name, parent, work->temporary, 0) == 0 ? 0 : errno;
}

static int move_into_place(struct undo *undo, const char *path, int from, const char *name)
{
    int parent, result = undo_announce(undo, path, RECORD_REMOVAL, &parent);
    if (result == 0 && renameat(from, name, parent, parent_cache_name(path)) != 0)
        result = errno;
    if (result != 0)
        recorder_take_back(undo->recorder);
    return result;
}

static int place_staged(struct undo *undo, struct undo_step *file, const char *path)
{
    AUTO_PARENT_CACHE struct parent_cache staging = {0};
    AUTO_FREE char *staged = undo_staging_path(undo, file);
    if (!staged)
        return ENOMEM;
    int from = parent_cache_open(&staging, staged);
    int result = from < 0 ? errno : move_into_place(undo, path, from, parent_cache_name(staged));
    if (result == 0)
        file->staged = false;
    return result;
}

/* An edit that the user made through the file's other name stays. The repair goes through the link
 * in the store, so that the undo's own run saves what it overwrites. */
static int repair_stored_link(struct undo_work *work, const struct undo_step *file,
                              const struct file_state *state)
{
    const struct undo *undo = &work->undo;
    const struct stored_run *run = undo->run;
    struct saved_name name = journal_run_name(run->id), link = journal_link_name(&state->id);
    char path[PATH_MAX], space[PATH_MAX];
    const char *first_path = change_path(undo->set, undo_change_of(undo, file), space);
    bool as_left = write_times_has_file(&work->times, &state->id) &&
                   state->changed <= run->header.alive &&
                   !write_times_show_other_writer(&work->times, first_path, state);
    if (!as_left &&
        !(undo->resuming && key_marks_get(&undo->half_repaired, &state->id, sizeof state->id)))
        return 0;
    if (!text_format(path, sizeof path, "%s/%s/%s", work->store, name.text, link.text))
        return ENAMETOOLONG;
    return repair_file(work, file, path, state, true);
}

/* The folder is recorded before the temporary name changes its time. */
static int place_new(struct undo_work *work, struct undo_step *file, const char *path)
{
    struct undo *undo = &work->undo;
    struct file_state linked;
    bool from_link = has_stored_link(undo, file, &linked);
    int parent, result = from_link ? repair_stored_link(work, file, &linked) : 0;
    if (result != 0 || (result = undo_announce(undo, path, RECORD_ENTRY, &parent)) != 0)
        return result;
    if ((result = make_temporary(work, file, parent, from_link)) == EEXIST &&
        unlinkat(parent, work->temporary, 0) == 0)
        result = make_temporary(work, file, parent, from_link);
    if (result == 0)
        result = move_into_place(undo, path, parent, work->temporary);
    /* A rename between two names of one file leaves both. */
    if (result != 0 || from_link || file->ready)
        unlinkat(parent, work->temporary, 0);
    struct saved_name link = link_name(undo, file);
    if (result == 0 && from_link)
        unlinkat(undo->run->folder, link.text, 0);
    return result;
}

static int place_folder(struct undo *undo, const struct undo_step *step, const char *path)
{
    if (S_ISDIR(step->now_mode))
        return 0;
    int parent, result = undo_announce(undo, path, RECORD_ENTRY, &parent);
    return result != 0 || mkdirat(parent, parent_cache_name(path), S_IRWXU) == 0 ? result : errno;
}

static void fill_path(struct undo_work *work, struct undo_step *step)
{
    struct undo *undo = &work->undo;
    const struct path_change *change = undo_change_of(undo, step);
    struct undo_step *file = undo_step_of(undo, change->origin);
    change_ref ref = change_ref_of(undo->set, change);
    if (step->action != UNDO_RESTORE || !change->before_mode || (file && file->ready == ref))
        return;
    char space[PATH_MAX];
    const char *path = change_path(undo->set, change, space);
    int result = !file          ? place_folder(undo, step, path)
                 : file->staged ? place_staged(undo, file, path)
                                : place_new(work, file, path);
    if (result != 0)
        undo_leave(undo, step, UNDO_FAILED, result);
    else if (file && !file->ready)
        file->ready = ref;
}

/* Pass 4. */

/* A folder keeps its time if the user has worked in it since, or if a change in it stays. */
static bool gets_old_time(const struct undo *undo, const struct undo_step *step)
{
    const struct path_change *change = undo_change_of(undo, step);
    if (!S_ISDIR(change->before_mode) || step->unfinished || step->action == UNDO_LEAVE)
        return false;
    if (!S_ISDIR(step->now_mode))
        return step->action == UNDO_RESTORE;
    if (undo->resuming)
        return step->as_after;
    const struct file_state now = undo_state_now(undo, step);
    const struct file_state before = change_before(undo->set, change);
    const struct file_state after = change_after(undo->set, change);
    return file_state_same_time(&now, &before) ||
           (!(change->flags & OUTCOME_TOO_LATE) && file_state_same_time(&now, &after));
}

static bool has_time(struct undo *undo, const char *path, const struct file_state *wanted)
{
    struct file_state state;
    return parent_cache_read(&undo->parents, path, &state, NULL) == 0 &&
           file_state_same_time(&state, wanted);
}

/* Only its owner may set a folder's time, which is not worth a failure. */
static void finish_folder(struct undo *undo, struct undo_step *step)
{
    const struct path_change *change = undo_change_of(undo, step);
    const struct file_state before = change_before(undo->set, change);
    char space[PATH_MAX];
    const char *path = change_path(undo->set, change, space);
    bool restores = step->action == UNDO_RESTORE && S_ISDIR(change->before_mode);
    bool closes = step->opened && !step->vacated && !restores;
    bool sets_time = gets_old_time(undo, step) && (step->selected || change->has_children) &&
                     !has_time(undo, path, &before);
    AUTO_FD int folder = -1;
    if (!restores && !closes && !sets_time)
        return;
    int result = undo_open(undo, path, S_IFDIR, &folder);
    if (result == 0 && restores)
        result = apply_record(undo, folder, change, false);
    if (result == 0 && closes)
        result = file_set_mode(folder, step->now_mode);
    if (result == 0 && sets_time && (result = file_set_time(folder, &before)) == EPERM)
        result = 0;
    if (result != 0)
        undo_leave(undo, step, UNDO_FAILED, result);
}

static void remove_temporary(struct undo_work *work, const struct path_change *change)
{
    char space[PATH_MAX];
    int parent = parent_cache_open(&work->undo.parents, change_path(work->undo.set, change, space));
    if (parent >= 0)
        unlinkat(parent, work->temporary, 0);
}

static void carry_out(struct undo_work *work)
{
    struct undo *undo = &work->undo;
    size_t count = undo->set->count;
    for (size_t i = 0; undo->resuming && i < count; i++)
        if (undo->set->items[i].origin)
            remove_temporary(work, &undo->set->items[i]);
    for (size_t i = 0; i < count; i++)
        prepare_file(work, &undo->steps[i]);
    for (size_t i = count; i-- > 0;)
        clear_path(undo, &undo->steps[i]);
    parent_cache_clear(&undo->parents);
    for (size_t i = 0; i < count; i++)
        fill_path(work, &undo->steps[i]);
    for (size_t i = count; i-- > 0;)
        finish_folder(undo, &undo->steps[i]);
}

static bool read_repair_marks(struct undo_work *work)
{
    struct key_marks *marks = &work->undo.half_repaired;
    struct repair_mark mark;
    ssize_t count;
    if (!key_marks_init(marks))
        return false;
    while ((count = read(work->marker, &mark, sizeof mark)) == sizeof mark) {
        work->marker_size += count;
        if (!key_marks_set(marks, &mark.id, sizeof mark.id, mark.unfinished != 0))
            return false;
    }
    return count >= 0;
}

static bool begin_undo(struct undo_work *work, struct error *error)
{
    const char *store = work->store;
    struct undo *undo = &work->undo;
    const struct stored_run *run = undo->run;
    struct saved_name name = journal_run_name(run->id);
    text_format(work->temporary, sizeof work->temporary, ".picket-undo-%s", name.text);
    if (run->live && !outcome_is_taken(run))
        return fail(error, "run %s is still going; wait for it to end, or stop it", name.text);
    if (flock(run->folder, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "another picket is undoing run %s", name.text);
    work->marker = openat(run->folder, UNDOING_FILE, O_RDWR | O_CLOEXEC);
    undo->resuming = work->marker >= 0;
    if ((undo->resuming && !read_repair_marks(work)) ||
        (errno = write_times_load(&work->times, run->folder, run->header.started)) != 0)
        return fail_errno(error, "can't read the state of run %s", name.text);
    if (undo->options.dry_run)
        return true;
    undo->recorder = recorder_new(&(struct recorder_options){
        AT_FDCWD, store, .max_size = UINT64_MAX,
        .keep_ns = run->header.expires - run->header.started, .undoes = run->id});
    if (undo->recorder && !undo->resuming)
        work->marker = openat(run->folder, UNDOING_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (undo->recorder && work->marker >= 0) ||
           fail_errno(error, "can't record the undo in %s", store);
}

/* Returns whether all of the run has been undone. */
static bool conclude_undo(struct undo_work *work, undo_reporter *report, void *context)
{
    struct undo *undo = &work->undo;
    bool whole = true, settled = true;
    for (size_t i = 0; i < undo->set->count; i++) {
        const struct undo_step *step = &undo->steps[i];
        if (step->action != UNDO_NOTHING || step->kept_for_git ||
            (step->spared && !step->as_before))
            report(context, undo, step);
        whole &= step->action != UNDO_LEAVE && (step->selected || step->spared || step->as_before);
        settled &= !step->staged && !(step->vacated && step->action == UNDO_LEAVE);
    }
    if (!undo->options.dry_run && settled && (whole || !undo->resuming))
        unlinkat(undo->run->folder, UNDOING_FILE, 0);
    return whole;
}

bool undo_run(const char *store, const struct stored_run *run, const struct undo_options *options,
              undo_reporter *report, void *context, uint32_t *recorded, struct error *error)
{
    AUTO_CHANGE_SET struct change_set set = {0};
    struct undo_work work = {{run, &set, *options}, .marker = -1, .store = store};
    struct undo *undo = &work.undo;
    bool whole = false;
    bool ok = change_set_load(&set, run, error) &&
              (undo->steps = allocate((set.count + 1) * sizeof *undo->steps, error)) &&
              begin_undo(&work, error);
    if (ok) {
        undo_plan(undo);
        undo_git_leave_packed_refs(undo);
        undo_git_keep_objects(undo);
        if (!options->dry_run)
            carry_out(&work);
        whole = conclude_undo(&work, report, context);
    }
    *recorded = undo->recorder ? recorder_run(undo->recorder) : 0;
    recorder_end(undo->recorder, whole);
    free(undo->steps);
    buffer_free(&undo->states);
    parent_cache_clear(&undo->parents);
    key_marks_free(&undo->half_repaired);
    write_times_free(&work.times);
    fd_close(&work.marker);
    return ok;
}
