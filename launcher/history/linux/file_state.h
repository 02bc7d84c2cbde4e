/* What history knows of a path at one moment, and how it reads and copies files. Uses libc alone.
 * Nothing here follows a symlink. Functions that return an int give 0 or an errno. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"
#include <sys/stat.h>

/* The birth time tells a file from a later one that has taken its inode. */
struct file_id {
    uint64_t device, inode, born;
};

struct file_state {
    uint32_t mode; /* 0 if nothing is there */
    uint32_t group, links;
    uint64_t size;
    struct timespec modified;
    struct file_id id;
    uint64_t digest;  /* of the extra bytes */
    uint64_t changed; /* the ctime in nanoseconds, which is not encoded */
};

#define FILE_STATE_ENCODED_SIZE 64

/* A missing file is no error. `extra`, unless NULL, is replaced by a symlink's target, or else by
 * the extended attributes, each as a string, a byte that says whether it could be read, and a blob.
 */
int file_state_read(int folder, const char *name, struct file_state *state, struct buffer *extra)
    MUST_USE;
void file_state_encode(const struct file_state *state, struct buffer *out);
void file_state_decode(struct file_state *state, struct cursor *in);

bool file_id_equal(const struct file_id *a, const struct file_id *b);
bool file_state_same_time(const struct file_state *a, const struct file_state *b);
/* Compares type, mode and extra bytes, and but for a folder also size and modification time. */
bool file_state_equal(const struct file_state *a, const struct file_state *b);

/* Gives an open file, which may be O_PATH, the group, attributes and mode of `state`. */
int file_state_apply(int file, const struct file_state *state, struct cursor extra) MUST_USE;
int file_set_mode(int file, mode_t mode) MUST_USE;
int file_set_time(int file, const struct file_state *state) MUST_USE;

/* Opens a regular file for O_RDONLY or O_WRONLY, even if its owner must first be given that right.
 * The mode is put back. Fails with -1 and errno. */
int file_open_as_owner(int folder, const char *name, int access);
/* Copies up to `size` bytes, as a reflink where the filesystem has them. */
int file_copy_bytes(int from, int to, uint64_t size) MUST_USE;
/* False too if either can't be read. */
bool file_same_bytes(int folder, const char *name, int other_folder, const char *other_name);

/* The time of day in nanoseconds, as files' times count it. */
uint64_t file_time_now(void);
