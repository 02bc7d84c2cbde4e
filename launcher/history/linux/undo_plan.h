/* Decides what an undo does at each path, by comparing what is there now with the states before
 * and after the run. A path that is as it was before needs nothing, so an undo can be repeated. */
#pragma once

#include "base/strvec.h"
#include "launcher/history/linux/change_set.h"
#include "launcher/history/linux/key_marks.h"
#include "launcher/history/linux/parent_cache.h"
#include "launcher/history/linux/recorder.h"

enum undo_action {
    UNDO_NOTHING,
    UNDO_RESTORE,
    UNDO_LEAVE, /* it should be restored, but can't be */
};

struct undo_step {
    const struct path_change *change;
    const struct file_state *now;
    const char *why; /* it is left; NULL if `error` says why */
    int error;
    enum undo_action action;
    bool selected;
    bool spared; /* it is not selected, because the options spare it */
    bool as_before, as_after;
    bool opened;     /* a folder whose mode the undo has widened, to work in it */
    bool unfinished; /* a folder in which something stays as it is */
    bool vacated;    /* the undo has taken away what was here */

    /* The rest is about a file, and is kept in the step of its first record. */
    bool saved;               /* the store has its contents */
    bool wanted, missed;      /* some name of it is to be restored; some name is not */
    struct undo_step *holder; /* the path at which it is now, or NULL */
    const char *ready;        /* a path at which it is as it was before, or NULL */
    char *staged;             /* where it waits between two paths, or NULL */
};

struct undo_options {
    const struct strvec *paths; /* clean and absolute; none means all */
    bool force, dry_run;
    /* Its write grants are left out, unless the run moved a file between them and the rest. A rule
     * that covers `project` doesn't hold inside that. May be NULL. */
    const struct fs_rules *spared;
    const char *project;
};

struct undo {
    const struct stored_run *run;
    const struct change_set *set;
    struct undo_options options;
    struct undo_step *steps; /* one for each change of the set */
    struct arena states;     /* of the steps */
    struct recorder *recorder;
    struct parent_cache parents;
    /* An earlier undo of this run was cut short. It may have left a path empty, a folder open, a
     * file staged, or a file half repaired. */
    bool resuming;
    struct key_marks half_repaired; /* by file_id */
};

static inline struct undo_step *undo_step_of(const struct undo *undo,
                                             const struct path_change *change)
{
    return change ? &undo->steps[change->index] : NULL;
}

/* Fills in the steps. Unless it is a dry run, it opens the folders that it can't work in. */
void undo_plan(struct undo *undo);
void undo_leave(const struct undo *undo, struct undo_step *step, const char *why, int error);
/* Whether a file's holder stays where it is. */
bool undo_holder_stays(const struct undo_step *holder);
/* A temporary name in a folder that the undo doesn't remove. The caller frees it. NULL without
 * memory. */
char *undo_staging_path(const struct undo *undo, const struct undo_step *file);

/* Tells the undo's own recorder of a change, and gives the path's folder. Returns 0 or an errno. */
int undo_announce(struct undo *undo, const char *path, enum recorder_change change, int *parent)
    MUST_USE;
/* Likewise for a change of attributes, and opens the file with O_PATH. The caller closes it. It
 * fails if the file is not of the type in `mode`. */
int undo_open(struct undo *undo, const char *path, mode_t mode, int *file) MUST_USE;
