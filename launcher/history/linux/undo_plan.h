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

/* Why a path is left. */
enum undo_reason {
    UNDO_FAILED, /* the step's `error` says why */
    UNDO_CHANGED_SINCE,
    UNDO_NO_FOLDER,
    UNDO_MOVED_AND_CHANGED,
    UNDO_NO_WAY_BACK,
    UNDO_NOT_EMPTY,
};

/* There may be millions, so it is kept small. */
struct undo_step {
    uint32_t
        now; /* the place in the undo's `states` of what is at the path, if `now_mode` isn't 0 */
    uint16_t now_mode;
    int16_t error;
    uint8_t action; /* an enum undo_action */
    uint8_t why;    /* an enum undo_reason */
    bool selected : 1;
    bool spared : 1;       /* it is not selected, because the options spare it */
    bool kept_for_git : 1; /* it is new, and stays: see undo_git.h */
    bool as_before : 1, as_after : 1;
    bool opened : 1;     /* a folder whose mode the undo has widened, to work in it */
    bool unfinished : 1; /* a folder in which something stays as it is */
    bool vacated : 1;    /* the undo has taken away what was here */

    /* The rest is about a file, and is kept in the step of its first record. */
    bool saved : 1;              /* the store has its contents */
    bool wanted : 1, missed : 1; /* some name of it is to be restored; some name is not */
    bool staged : 1;             /* it waits between two paths, at its undo_staging_path */
    change_ref holder;           /* the path at which it is now */
    change_ref ready;            /* a path at which it is as it was before */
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
    struct buffer states;    /* of the steps, each packed against the state after the run */
    struct recorder *recorder;
    struct parent_cache parents;
    /* An earlier undo of this run was cut short. It may have left a path empty, a folder open, a
     * file staged, or a file half repaired. */
    bool resuming;
    struct key_marks half_repaired; /* by file_id */
};

static inline struct undo_step *undo_step_of(const struct undo *undo, change_ref ref)
{
    return ref ? &undo->steps[ref - 1] : NULL;
}

static inline const struct path_change *undo_change_of(const struct undo *undo,
                                                       const struct undo_step *step)
{
    return &undo->set->items[step - undo->steps];
}

/* Fills in the steps. Unless it is a dry run, it opens the folders that it can't work in. */
void undo_plan(struct undo *undo);
/* What the plan found at the path. */
struct file_state undo_state_now(const struct undo *undo, const struct undo_step *step);
void undo_leave(const struct undo *undo, struct undo_step *step, enum undo_reason why, int error);
void undo_keep_for_git(const struct undo *undo, struct undo_step *step);
/* Whether a file's holder stays where it is. */
bool undo_holder_stays(const struct undo *undo, change_ref holder);
/* A temporary name in a folder that the undo doesn't remove. The caller frees it. NULL without
 * memory. */
char *undo_staging_path(const struct undo *undo, const struct undo_step *file);

/* Tells the undo's own recorder of a change, and gives the path's folder. Returns 0 or an errno. */
int undo_announce(struct undo *undo, const char *path, enum recorder_change change, int *parent)
    MUST_USE;
/* Likewise for a change of attributes, and opens the file with O_PATH. The caller closes it. It
 * fails if the file is not of the type in `mode`. */
int undo_open(struct undo *undo, const char *path, mode_t mode, int *file) MUST_USE;
