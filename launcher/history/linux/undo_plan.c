#include "launcher/history/linux/undo_plan.h"

#include "base/fd.h"
#include "base/path.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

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

struct file_state undo_state_now(const struct undo *undo, const struct undo_step *step)
{
    if (!step->now_mode)
        return (struct file_state){0};
    const struct file_state after = change_after(undo->set, undo_change_of(undo, step));
    const char *at = undo->states.data + step->now;
    return packed_take_state(&at, &after);
}

static void mark_unfinished(const struct undo *undo, const struct undo_step *step)
{
    struct undo_step *parent = undo_step_of(undo, undo_change_of(undo, step)->parent);
    if (parent)
        parent->unfinished = true;
}

void undo_leave(const struct undo *undo, struct undo_step *step, enum undo_reason why, int error)
{
    step->action = UNDO_LEAVE;
    step->why = (uint8_t)why;
    step->error = (int16_t)error;
    mark_unfinished(undo, step);
}

void undo_keep_for_git(const struct undo *undo, struct undo_step *step)
{
    step->action = UNDO_NOTHING;
    step->kept_for_git = true;
    mark_unfinished(undo, step);
}

bool undo_holder_stays(const struct undo *undo, change_ref holder)
{
    const struct path_change *change = change_at(undo->set, holder);
    return undo_step_of(undo, holder)->action != UNDO_RESTORE ||
           change->origin == change->after_origin;
}

/* A folder that exists both before and after the run exists throughout the undo. */
char *undo_staging_path(const struct undo *undo, const struct undo_step *file)
{
    const struct path_change *below = undo_change_of(undo, file);
    for (const struct path_change *parent;
         (parent = change_at(undo->set, below->parent)) &&
         !(S_ISDIR(parent->before_mode) && S_ISDIR(parent->after_mode));)
        below = parent;
    char space[PATH_MAX];
    const char *path = change_path(undo->set, below, space);
    const struct file_id id = change_before(undo->set, undo_change_of(undo, file)).id;
    struct saved_name run = journal_run_name(undo->run->id), name = journal_contents_name(&id);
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
        char space[PATH_MAX];
        const char *path = change_path(undo->set, &undo->set->items[i], space);
        step->spared = is_spared(&undo->options, path);
        step->selected = !step->spared && is_named(undo->options.paths, path);
    }
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < count; i++) {
            struct undo_step *step = &undo->steps[i];
            const struct path_change *change = &undo->set->items[i];
            const struct path_change *parent = change_at(undo->set, change->parent);
            struct undo_step *came_from = undo_step_of(undo, change->after_origin);
            if (came_from && came_from->selected != step->selected)
                more |= select_step(step) || select_step(came_from);
            if (step->selected && change->before_mode && parent && !S_ISDIR(parent->after_mode))
                more |= select_step(undo_step_of(undo, change->parent));
        }
    }
}

/* A path that is being examined, unpacked. */
struct path_states {
    const struct path_change *change;
    const char *path;
    struct file_state before, after, now;
};

/* Two states can look alike and yet be different files, or hold different bytes. */
static bool is_as_before(struct undo *undo, const struct path_states *at)
{
    if (!file_state_equal(&at->now, &at->before))
        return false;
    if (!at->before.mode || S_ISDIR(at->before.mode) || !file_state_equal(&at->now, &at->after))
        return true;
    if (!file_id_equal(&at->before.id, &at->after.id) && file_id_equal(&at->now.id, &at->after.id))
        return false;
    struct saved_name saved = journal_contents_name(&at->before.id);
    return !(at->change->flags & OUTCOME_DIFFERS) ||
           !undo_step_of(undo, at->change->origin)->saved ||
           file_same_bytes(undo->run->folder, saved.text,
                           parent_cache_open(&undo->parents, at->path),
                           parent_cache_name(at->path));
}

/* Whether an undo that was cut short can have left the path as it is. */
static bool is_half_undone(const struct undo *undo, const struct path_states *at)
{
    const struct path_change *origin = change_at(undo->set, at->change->after_origin);
    const struct file_state *now = &at->now;
    if (!undo->resuming)
        return false;
    if (!now->mode || S_ISDIR(now->mode))
        return !now->mode || S_ISDIR(at->before.mode) || S_ISDIR(at->after.mode);
    if (!origin)
        return false;
    const struct file_state original = change_before(undo->set, origin);
    return key_marks_get(&undo->half_repaired, &now->id, sizeof now->id) ||
           file_state_equal(now, &original);
}

static bool is_as_after(const struct undo *undo, const struct path_states *at)
{
    if (is_half_undone(undo, at))
        return true;
    return !(at->change->flags & OUTCOME_UNKNOWN) && file_state_equal(&at->now, &at->after) &&
           (S_ISDIR(at->now.mode) || !(at->change->flags & OUTCOME_TOO_LATE));
}

static void open_folder(struct undo *undo, struct undo_step *step, const char *path)
{
    AUTO_FD int folder = -1;
    if (S_ISDIR(step->now_mode) && (step->now_mode & S_IRWXU) != S_IRWXU &&
        undo_change_of(undo, step)->has_children && !undo->options.dry_run)
        step->opened = undo_open(undo, path, S_IFDIR, &folder) == 0 &&
                       file_set_mode(folder, step->now_mode | S_IRWXU) == 0;
}

static bool will_have_parent(const struct undo *undo, const struct undo_step *step)
{
    const struct undo_step *parent = undo_step_of(undo, undo_change_of(undo, step)->parent);
    return !parent ||
           S_ISDIR(parent->action == UNDO_RESTORE ? undo_change_of(undo, parent)->before_mode
                                                  : parent->now_mode);
}

/* What the user has done in a folder since is no reason to keep the folder's own mode, or an empty
 * folder. Whether it is empty shows later. */
static bool is_in_the_way(const struct undo_step *step, const struct path_change *change)
{
    if (step->as_after)
        return false;
    return !(S_ISDIR(step->now_mode) && S_ISDIR(change->after_mode) &&
             !S_ISDIR(change->before_mode));
}

static void decide_step(struct undo *undo, struct undo_step *step, const struct path_states *at)
{
    bool untouched = !(at->change->flags & (OUTCOME_DIFFERS | OUTCOME_UNKNOWN)) &&
                     file_state_equal(&at->before, &at->after) &&
                     (S_ISDIR(at->before.mode) || file_id_equal(&at->before.id, &at->after.id));
    if (step->as_before || (untouched && !is_half_undone(undo, at)))
        return;
    if (!step->selected)
        mark_unfinished(undo, step);
    else if (is_in_the_way(step, at->change) && !undo->options.force)
        undo_leave(undo, step, UNDO_CHANGED_SINCE, 0);
    else if (at->before.mode && !will_have_parent(undo, step))
        undo_leave(undo, step, UNDO_NO_FOLDER, 0);
    else
        step->action = UNDO_RESTORE;
}

/* Returns 0 or an errno. */
static int keep_state_now(struct undo *undo, struct undo_step *step, const struct path_states *at)
{
    if (!at->now.mode)
        return 0;
    undo->states.limit = PACKED_MAX_SIZE;
    step->now = (uint32_t)undo->states.size;
    packed_add_state(&undo->states, &at->now, &at->after);
    if (undo->states.failed)
        return ENOMEM;
    step->now_mode = (uint16_t)at->now.mode;
    return 0;
}

static void examine_step(struct undo *undo, struct undo_step *step, struct buffer *extra)
{
    const struct path_change *change = undo_change_of(undo, step);
    char space[PATH_MAX];
    struct path_states at = {change, change_path(undo->set, change, space),
                             change_before(undo->set, change), change_after(undo->set, change)};
    int result = parent_cache_read(&undo->parents, at.path, &at.now, extra);
    if (result == 0)
        result = keep_state_now(undo, step, &at);
    if (result != 0) {
        if (step->selected)
            undo_leave(undo, step, UNDO_FAILED, result);
        return;
    }
    step->as_before = is_as_before(undo, &at);
    step->as_after = is_as_after(undo, &at);
    decide_step(undo, step, &at);
    open_folder(undo, step, at.path);
}

static bool holds_file_of_run(const struct undo *undo, const struct undo_step *step)
{
    const struct file_id now = undo_state_now(undo, step).id;
    const struct file_id after = change_after(undo->set, undo_change_of(undo, step)).id;
    return file_id_equal(&now, &after);
}

/* Finds the path at which a file is now. One where it can stay is best. With --force, a file whose
 * contents were never saved will do although it has been edited. */
static void offer_holder(struct undo *undo, struct undo_step *step)
{
    const struct path_change *change = undo_change_of(undo, step);
    struct undo_step *was_here = undo_step_of(undo, change->origin);
    struct undo_step *file = undo_step_of(undo, change->after_origin);
    change_ref ref = change_ref_of(undo->set, change);
    if (was_here && step->as_before) {
        was_here->ready = ref;
        return;
    }
    if (!file || step->action != UNDO_RESTORE || (step->now_mode ^ change->after_mode) & S_IFMT ||
        (!step->as_after && (file->saved || !holds_file_of_run(undo, step))))
        return;
    if (!file->holder || (undo_holder_stays(undo, ref) && !undo_holder_stays(undo, file->holder)))
        file->holder = ref;
}

static void find_staged(struct undo *undo, struct undo_step *file)
{
    struct file_state state;
    AUTO_FREE char *path = undo_staging_path(undo, file);
    file->staged = path && parent_cache_read(&undo->parents, path, &state, NULL) == 0 &&
                   state.mode && !((state.mode ^ undo_change_of(undo, file)->before_mode) & S_IFMT);
}

static bool can_be_restored(const struct undo *undo, const struct undo_step *file)
{
    return file->saved || file->holder || file->ready || file->staged ||
           !S_ISREG(undo_change_of(undo, file)->before_mode);
}

/* A file that was only moved has no copy in the store. So it is restored at both ends or at
 * neither. Leaving one path can strand another, hence the result, which says whether to go again.
 */
static bool keep_moves_whole(struct undo *undo)
{
    bool again = false;
    for (size_t i = 0; i < undo->set->count; i++)
        undo->steps[i].wanted = undo->steps[i].missed = false, undo->steps[i].holder = 0;
    for (size_t i = 0; i < undo->set->count; i++) {
        struct undo_step *step = &undo->steps[i],
                         *file = undo_step_of(undo, undo_change_of(undo, step)->origin);
        offer_holder(undo, step);
        if (file) {
            file->wanted |= step->action == UNDO_RESTORE;
            file->missed |= step->action == UNDO_LEAVE;
        }
    }
    for (size_t i = 0; i < undo->set->count; i++) {
        struct undo_step *step = &undo->steps[i],
                         *file = undo_step_of(undo, undo_change_of(undo, step)->origin);
        const struct undo_step *held = undo_step_of(undo, undo_change_of(undo, step)->after_origin);
        if (step->action != UNDO_RESTORE)
            continue;
        if (file && !can_be_restored(undo, file))
            undo_leave(undo, step, UNDO_MOVED_AND_CHANGED, 0);
        else if (held && step->now_mode && held->missed && !held->wanted && !held->ready)
            undo_leave(undo, step, UNDO_NO_WAY_BACK, 0);
        again |= step->action == UNDO_LEAVE;
    }
    return again;
}

static bool is_origin(const struct change_set *set, size_t index)
{
    return change_at(set, set->items[index].origin) == &set->items[index];
}

void undo_plan(struct undo *undo)
{
    AUTO_BUFFER struct buffer extra = {0};
    size_t count = undo->set->count;
    for (size_t i = 0; i < count; i++) {
        if (!is_origin(undo->set, i))
            continue;
        const struct file_id id = change_before(undo->set, &undo->set->items[i]).id;
        struct saved_name saved = journal_contents_name(&id);
        undo->steps[i].saved = faccessat(undo->run->folder, saved.text, F_OK, 0) == 0;
    }
    select_steps(undo);
    for (size_t i = 0; i < count; i++)
        examine_step(undo, &undo->steps[i], &extra);
    for (size_t i = 0; undo->resuming && i < count; i++)
        if (is_origin(undo->set, i))
            find_staged(undo, &undo->steps[i]);
    while (keep_moves_whole(undo))
        continue;
}
