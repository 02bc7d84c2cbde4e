#include "launcher/history/linux/undo_plan.h"

#include "base/fd.h"
#include "base/path.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define CHANGED_SINCE "it has changed since"

int undo_announce(struct undo *undo, const char *path, enum recorder_change change, int *parent)
{
    *parent = parent_cache_open(&undo->parents, path);
    return *parent < 0
               ? errno
               : recorder_before(undo->recorder, (struct recorder_place){path, *parent}, change);
}

int undo_open(struct undo *undo, const char *path, mode_t mode, int *file)
{
    struct stat status;
    int parent, result = undo_announce(undo, path, RECORD_ATTRIBUTES, &parent);
    if (result != 0)
        return result;
    *file = openat(parent, parent_cache_name(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*file < 0 || fstat(*file, &status) != 0)
        return errno;
    return (status.st_mode ^ mode) & S_IFMT ? ESTALE : 0;
}

static void mark_unfinished(const struct undo *undo, const struct undo_step *step)
{
    struct undo_step *parent = undo_step_of(undo, step->change->parent);
    if (parent)
        parent->unfinished = true;
}

void undo_leave(const struct undo *undo, struct undo_step *step, const char *why, int error)
{
    step->action = UNDO_LEAVE;
    step->why = why;
    step->error = error;
    mark_unfinished(undo, step);
}

bool undo_holder_stays(const struct undo_step *holder)
{
    return holder->action != UNDO_RESTORE || holder->change->origin == holder->change->after_origin;
}

/* A folder that exists both before and after the run exists throughout the undo. */
char *undo_staging_path(const struct undo *undo, const struct undo_step *file)
{
    const struct path_change *below = file->change;
    while (below->parent &&
           !(S_ISDIR(below->parent->before->mode) && S_ISDIR(below->parent->after->mode)))
        below = below->parent;
    const char *path = below->path;
    const struct file_id *id = &file->change->before->id;
    struct saved_name run = journal_run_name(undo->run->id), name = journal_contents_name(id);
    AUTO_BUFFER struct buffer out = {0};
    buffer_add(&out, path, (size_t)(path_base(path) - path));
    buffer_printf(&out, ".picket-undo-%s-%s", run.text, name.text);
    return buffer_take(&out);
}

static bool is_named(const struct strvec *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_within(path, paths->items[i]))
            return true;
    return !paths->count;
}

static bool is_spared(const struct undo_options *options, const char *path)
{
    const struct fs_rule *rule =
        options->spared ? fs_find(options->spared, FS_ALLOW_WRITE, path) : NULL;
    return rule && !(path_within(path, options->project) && fs_covers(rule, options->project));
}

static bool select_step(struct undo_step *step)
{
    bool is_new = step && !step->selected;
    if (is_new) {
        step->selected = true;
        step->spared = false;
    }
    return is_new;
}

/* A move is undone at both ends, and a file needs the folders that it was in. */
static void select_steps(struct undo *undo)
{
    size_t count = undo->set->count;
    for (size_t i = 0; i < count; i++) {
        struct undo_step *step = &undo->steps[i];
        const char *path = step->change->path;
        step->spared = is_spared(&undo->options, path);
        step->selected = !step->spared && is_named(undo->options.paths, path);
    }
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < count; i++) {
            struct undo_step *step = &undo->steps[i];
            const struct path_change *change = step->change, *parent = change->parent;
            struct undo_step *came_from = undo_step_of(undo, change->after_origin);
            if (came_from && came_from->selected != step->selected)
                more |= select_step(step) || select_step(came_from);
            if (step->selected && change->before->mode && parent && !S_ISDIR(parent->after->mode))
                more |= select_step(undo_step_of(undo, parent));
        }
    }
}

/* Two states can look alike and yet be different files, or hold different bytes. */
static bool is_as_before(struct undo *undo, const struct undo_step *step)
{
    const struct path_change *change = step->change;
    const struct file_state *before = change->before;
    if (!file_state_equal(step->now, before))
        return false;
    if (!before->mode || S_ISDIR(before->mode) || !file_state_equal(step->now, change->after))
        return true;
    if (!file_id_equal(&before->id, &change->after->id) &&
        file_id_equal(&step->now->id, &change->after->id))
        return false;
    struct saved_name saved = journal_contents_name(&before->id);
    return !(change->flags & OUTCOME_DIFFERS) || !undo_step_of(undo, step->change->origin)->saved ||
           file_same_bytes(undo->run->folder, saved.text,
                           parent_cache_open(&undo->parents, change->path),
                           parent_cache_name(change->path));
}

/* Whether an undo that was cut short can have left the path as it is. */
static bool is_half_undone(const struct undo *undo, const struct undo_step *step)
{
    const struct path_change *change = step->change;
    const struct path_change *origin = step->change->after_origin;
    const struct file_state *now = step->now;
    if (!undo->resuming || !now->mode || S_ISDIR(now->mode))
        return undo->resuming &&
               (!now->mode || S_ISDIR(change->before->mode) || S_ISDIR(change->after->mode));
    return origin && (key_marks_get(&undo->half_repaired, &now->id, sizeof now->id) ||
                      file_state_equal(now, origin->before));
}

static bool is_as_after(const struct undo *undo, const struct undo_step *step)
{
    const struct path_change *change = step->change;
    if (is_half_undone(undo, step))
        return true;
    return !(change->flags & OUTCOME_UNKNOWN) && file_state_equal(step->now, change->after) &&
           (S_ISDIR(step->now->mode) || !(change->flags & OUTCOME_TOO_LATE));
}

static void open_folder(struct undo *undo, struct undo_step *step)
{
    AUTO_FD int folder = -1;
    if (S_ISDIR(step->now->mode) && (step->now->mode & S_IRWXU) != S_IRWXU &&
        step->change->has_children && !undo->options.dry_run)
        step->opened = undo_open(undo, step->change->path, S_IFDIR, &folder) == 0 &&
                       file_set_mode(folder, step->now->mode | S_IRWXU) == 0;
}

static bool will_have_parent(const struct undo *undo, const struct undo_step *step)
{
    const struct undo_step *parent = undo_step_of(undo, step->change->parent);
    return !parent || S_ISDIR(parent->action == UNDO_RESTORE ? parent->change->before->mode
                                                             : parent->now->mode);
}

/* What the user has done in a folder since is no reason to keep the folder's own mode, or an empty
 * folder. Whether it is empty shows later. */
static bool is_in_the_way(const struct undo_step *step)
{
    const struct path_change *change = step->change;
    if (step->as_after)
        return false;
    return !(S_ISDIR(step->now->mode) && S_ISDIR(change->after->mode) &&
             !S_ISDIR(change->before->mode));
}

static void decide_step(struct undo *undo, struct undo_step *step)
{
    const struct path_change *change = step->change;
    const struct file_state *before = change->before;
    bool untouched = !(change->flags & (OUTCOME_DIFFERS | OUTCOME_UNKNOWN)) &&
                     file_state_equal(before, change->after) &&
                     (S_ISDIR(before->mode) || file_id_equal(&before->id, &change->after->id));
    if (step->as_before || (untouched && !is_half_undone(undo, step)))
        return;
    if (!step->selected)
        mark_unfinished(undo, step);
    else if (is_in_the_way(step) && !undo->options.force)
        undo_leave(undo, step, CHANGED_SINCE, 0);
    else if (before->mode && !will_have_parent(undo, step))
        undo_leave(undo, step, "its folder is no longer there", 0);
    else
        step->action = UNDO_RESTORE;
}

static void examine_step(struct undo *undo, struct undo_step *step, struct buffer *extra)
{
    struct file_state now;
    int result = parent_cache_read(&undo->parents, step->change->path, &now, extra);
    if (result == 0 &&
        !(step->now = change_set_keep_state(&undo->states, &now, step->change->after)))
        result = ENOMEM;
    if (result != 0) {
        step->now = &change_set_no_file;
        if (step->selected)
            undo_leave(undo, step, NULL, result);
        return;
    }
    step->as_before = is_as_before(undo, step);
    step->as_after = is_as_after(undo, step);
    decide_step(undo, step);
    open_folder(undo, step);
}

/* Finds the path at which a file is now. One where it can stay is best. With --force, a file whose
 * contents were never saved will do although it has been edited. */
static void offer_holder(struct undo *undo, struct undo_step *step)
{
    const struct path_change *change = step->change;
    struct undo_step *was_here = undo_step_of(undo, change->origin);
    struct undo_step *file = undo_step_of(undo, change->after_origin);
    if (was_here && step->as_before) {
        was_here->ready = change->path;
        return;
    }
    if (!file || step->action != UNDO_RESTORE || (step->now->mode ^ change->after->mode) & S_IFMT ||
        (!step->as_after && (file->saved || !file_id_equal(&step->now->id, &change->after->id))))
        return;
    if (!file->holder || (undo_holder_stays(step) && !undo_holder_stays(file->holder)))
        file->holder = step;
}

static void find_staged(struct undo *undo, struct undo_step *file)
{
    struct file_state state;
    AUTO_FREE char *path = undo_staging_path(undo, file);
    if (path && parent_cache_read(&undo->parents, path, &state, NULL) == 0 && state.mode &&
        !((state.mode ^ file->change->before->mode) & S_IFMT)) {
        file->staged = path;
        path = NULL;
    }
}

static bool can_be_restored(const struct undo_step *file)
{
    return file->saved || file->holder || file->ready || file->staged ||
           !S_ISREG(file->change->before->mode);
}

/* A file that was only moved has no copy in the store. So it is restored at both ends or at
 * neither. Leaving one path can strand another, hence the result, which says whether to go again.
 */
static bool keep_moves_whole(struct undo *undo)
{
    bool again = false;
    for (size_t i = 0; i < undo->set->count; i++)
        undo->steps[i].wanted = undo->steps[i].missed = false, undo->steps[i].holder = NULL;
    for (size_t i = 0; i < undo->set->count; i++) {
        struct undo_step *step = &undo->steps[i], *file = undo_step_of(undo, step->change->origin);
        offer_holder(undo, step);
        if (file) {
            file->wanted |= step->action == UNDO_RESTORE;
            file->missed |= step->action == UNDO_LEAVE;
        }
    }
    for (size_t i = 0; i < undo->set->count; i++) {
        struct undo_step *step = &undo->steps[i], *file = undo_step_of(undo, step->change->origin);
        const struct undo_step *held = undo_step_of(undo, step->change->after_origin);
        if (step->action != UNDO_RESTORE)
            continue;
        if (file && !can_be_restored(file))
            undo_leave(undo, step, "the run moved it, and it has changed since", 0);
        else if (held && step->now->mode && held->missed && !held->wanted && !held->ready)
            undo_leave(undo, step, "it can't go back to where the run found it", 0);
        again |= step->action == UNDO_LEAVE;
    }
    return again;
}

void undo_plan(struct undo *undo)
{
    AUTO_BUFFER struct buffer extra = {0};
    size_t count = undo->set->count;
    for (size_t i = 0; i < count; i++) {
        const struct path_change *change = undo->steps[i].change = undo->set->items[i];
        undo->steps[i].now = &change_set_no_file;
        if (change->origin != change)
            continue;
        struct saved_name saved = journal_contents_name(&change->before->id);
        undo->steps[i].saved = faccessat(undo->run->folder, saved.text, F_OK, 0) == 0;
    }
    select_steps(undo);
    for (size_t i = 0; i < count; i++)
        examine_step(undo, &undo->steps[i], &extra);
    for (size_t i = 0; undo->resuming && i < count; i++)
        if (undo->steps[i].change->origin == undo->steps[i].change)
            find_staged(undo, &undo->steps[i]);
    while (keep_moves_whole(undo))
        continue;
}
