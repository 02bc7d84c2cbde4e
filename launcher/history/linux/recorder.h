/* Writes one run's history ahead of its changes. The broker has one for each run, and an undo one
 * of its own. Uses libc alone, and takes no lock. Functions that return an int give 0 or an errno,
 * and the change must not be made unless they give 0.
 *
 * The run's folder is made at the first change, so a run that changes nothing leaves nothing. */
#pragma once

#include "launcher/history/linux/journal.h"
#include "policy/fs/fs_rules.h"

/* The result if saving a file would pass `max_size`. It is no errno, since a full disk gives those.
 */
#define RECORDER_FULL (-100)
/* While a run lasts, call recorder_renew at least this often. */
#define RECORDER_RENEW_MS 400

/* The recorder borrows what this points to. */
struct recorder_options {
    int root;                        /* the host's, under which every path is opened; or AT_FDCWD */
    const char *store;               /* the project's folder in the store */
    const struct fs_rules *excluded; /* its write grants say what is not kept; may be NULL */
    const struct fs_rules *output;   /* likewise, once half of max_size is used */
    uint64_t max_size, keep_ns;
    uint32_t undoes;
};

/* What is about to happen to a path. */
enum recorder_change {
    RECORD_ATTRIBUTES,
    RECORD_CONTENTS,
    RECORD_ENTRY,   /* it is created, or its file moves to a path that is recorded too */
    RECORD_REMOVAL, /* it is removed or replaced */
};

/* A path, and the folder that holds it. */
struct recorder_place {
    const char *path;
    int parent;
};

/* Fails with NULL and errno. */
struct recorder *recorder_new(const struct recorder_options *options);
/* Ends the run, and frees the recorder. `whole` is for an undo. Accepts NULL. */
void recorder_end(struct recorder *recorder, bool whole);
/* The run's ID, or 0 if it has changed nothing so far. */
uint32_t recorder_run(const struct recorder *recorder);
void recorder_renew(struct recorder *recorder);
/* A scan, as write_times.h describes it, reports each open file, and then when it began. */
void recorder_note_open(struct recorder *recorder, const char *path);
void recorder_note_scan(struct recorder *recorder, uint64_t began);

int recorder_before(struct recorder *recorder, struct recorder_place place,
                    enum recorder_change change) MUST_USE;

enum recorder_move {
    RECORD_RENAME,
    RECORD_EXCHANGE,
    RECORD_LINK
};

int recorder_before_move(struct recorder *recorder, struct recorder_place from,
                         struct recorder_place to, enum recorder_move move) MUST_USE;
/* A file is saved from removal by a hard link. Call this unless the removal is sure to have
 * happened, or later writes would reach the saved contents. */
void recorder_take_back(struct recorder *recorder);
