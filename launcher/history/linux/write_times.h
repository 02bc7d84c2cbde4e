/* When a run could last have written each file. This tells the run's edits from those that the user
 * made while it was still going. Uses libc alone.
 *
 * The broker sees a file opened, but not written or closed. So it notes each call, and once a
 * second it scans for the files that are still open for writing, and notes those too. A file that
 * was modified after a scan which followed its last note was modified by somebody else. */
#pragma once

#include "launcher/history/linux/file_state.h"

#define WRITE_TIMES_FILE "times"
#define WRITE_TIMES_SCAN_MS 1000

/* Each appends an entry for that file. `started` is the run's start. */
void write_times_add_path(struct buffer *out, uint64_t started, const char *path);
/* For a file with several names, since any of them may be written. */
void write_times_add_file(struct buffer *out, uint64_t started, const struct file_id *id);
/* For a scan that began at `when`. */
void write_times_add_scan(struct buffer *out, uint64_t started, uint64_t when);

struct write_times {
    uint64_t started;
    uint64_t *entries; /* sorted */
    size_t count;
};

/* Reads the file in a run's folder, which need not have one. Returns 0 or an errno. */
int write_times_load(struct write_times *times, int folder, uint64_t started) MUST_USE;
void write_times_free(struct write_times *times);
/* Whether the run may have changed this file while it had several names. */
bool write_times_has_file(const struct write_times *times, const struct file_id *id);
/* Whether the file was modified after the run had done with it. */
bool write_times_show_other_writer(const struct write_times *times, const char *path,
                                   const struct file_state *state);
