/* The files of one recorded run. docs/reference/history.md describes their format. Uses libc alone.
 *
 * The journal has one record for each path that the run was about to change, with what was there.
 * It says nothing of the change itself, so a record stays true if the call then fails or the run is
 * killed. Contents are saved by file, not by path, and only once they are about to be lost. A file
 * that is merely moved is therefore never copied. */
#pragma once

#include "base/error.h"
#include "launcher/history/linux/file_state.h"

#define JOURNAL_VERSION 1
#define JOURNAL_FILE "journal"
#define JOURNAL_HEADER_SIZE 68
#define JOURNAL_MAX_RECORD ((size_t)16 << 20)
/* A run's ID is this many hexadecimal digits, and names its folder. */
#define RUN_ID_DIGITS 8

/* Times are as in file_time_now. */
struct journal_header {
    uint64_t started;
    uint64_t alive; /* the run changes nothing after this. It is renewed while the run lasts */
    uint64_t expires;
    uint64_t saved_bytes;
    uint64_t excluded; /* how many changes were not kept */
    uint32_t undoes;   /* the ID of the run that this one undoes, or 0 */
    uint32_t whole;    /* whether it has undone all of that run */
};

/* Returns 0 or an errno. */
int journal_write_header(int journal, const struct journal_header *header) MUST_USE;
bool journal_read_header(int journal, struct journal_header *header, struct error *error) MUST_USE;

/* When decoded, it points into the cursor's bytes. */
struct journal_record {
    const char *path; /* clean and absolute, with no symlink in it */
    struct file_state before;
    struct cursor extra;
};

/* Appends the record with its length in front. */
void journal_encode(const struct journal_record *record, struct buffer *out);
/* Takes the bytes after the length. */
bool journal_decode(struct journal_record *record, struct cursor in) MUST_USE;

struct saved_name {
    char text[64];
};

/* The name of a file's earlier contents in the run's folder. */
struct saved_name journal_contents_name(const struct file_id *id);
/* The name of a hard link to a file that lost one of several names. */
struct saved_name journal_link_name(const struct file_id *id);
struct saved_name journal_run_name(uint32_t run);
bool journal_parse_run(const char *name, uint32_t *run) MUST_USE;
