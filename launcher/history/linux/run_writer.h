/* Private to the recorder, which decides what to keep: makes a run's folder and writes its files.
 * Uses libc alone. Functions that return an int give 0 or an errno. */
#pragma once

#include "launcher/history/linux/journal.h"

/* How far ahead the header's `alive` is set. */
#define RUN_LEASE_NS NANOSECONDS

struct run_writer {
    int root; /* as in struct recorder_options, like `store` */
    const char *store;
    struct journal_header header;
    uint64_t reported_bytes; /* saved_bytes in the header on disk */
    uint32_t run;            /* 0 until the folder is made */
    int folder, journal, times;
    off_t journal_size, times_size;
    struct buffer pending_times;
    struct buffer pending; /* records that are marked, and must be written before any change */
};

void run_writer_init(struct run_writer *writer, int root, const char *store, uint64_t keep_ns,
                     uint32_t undoes);
/* Writes the last header, and closes the files. */
void run_writer_end(struct run_writer *writer, bool whole);
/* Makes the folder and the journal, unless they exist. */
int run_writer_begin(struct run_writer *writer) MUST_USE;
void run_writer_renew(struct run_writer *writer);
/* Writes all that is pending. The first record begins the run. */
int run_writer_flush(struct run_writer *writer) MUST_USE;
int run_writer_flush_times(struct run_writer *writer);
/* Copies an open file into the folder, where it gets its name only once it is whole. */
int run_writer_save_copy(const struct run_writer *writer, int from, const char *name, uint64_t size)
    MUST_USE;
