/* How a run left each path of its journal. An undo compares this with what is there now, and so
 * tells the user's later edits from the run's.
 *
 * The outcome is written when the run ends. If picket was killed, the first reader writes it, and
 * goes by each file's ctime instead. Reading takes a few bytes of memory for each record. */
#pragma once

#include "launcher/history/linux/store.h"

enum outcome_flag {
    OUTCOME_DIFFERS = 1,  /* the type, the contents or the symlink's target is not what it was */
    OUTCOME_TOO_LATE = 2, /* somebody else changed it before the outcome was taken */
    OUTCOME_UNKNOWN = 4,  /* it couldn't be looked at */
};

struct outcome {
    struct journal_record record;
    struct file_state after;
    uint8_t flags;
};

enum change_kind {
    PATH_UNCHANGED, /* but perhaps for its modification time */
    PATH_ADDED,
    PATH_MODIFIED,
    PATH_REMOVED,
    PATH_MOVED, /* only a change_set knows these */
    PATH_KINDS
};

enum change_kind outcome_kind(const struct outcome *outcome);

/* The outcome is valid only during the call. Returns false if memory ran out. */
typedef bool outcome_visitor(void *context, const struct outcome *outcome);

/* Visits the records in their order. `just_ended` says that the run's command has just exited. */
bool outcome_visit(const struct stored_run *run, bool just_ended, outcome_visitor *visit,
                   void *context, struct error *error) MUST_USE;
/* Whether the run's command has exited, although what it started may live on. */
bool outcome_is_taken(const struct stored_run *run);

struct change_counts {
    uint64_t of[PATH_KINDS];
    uint64_t in_git; /* changed paths inside a .git, which `of` leaves out */
};

bool outcome_count(const struct stored_run *run, bool just_ended, struct change_counts *counts,
                   struct error *error) MUST_USE;
