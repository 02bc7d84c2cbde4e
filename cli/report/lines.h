/* Reads a descriptor line by line, in bounded memory. The caller owns the struct and the
 * descriptor; `{.fd = fd, .limit = n}` is a new one. */
#pragma once

#include "base/buffer.h"

struct lines {
    int fd;
    size_t limit;
    struct buffer line; /* the last line read, without its line break */
    bool too_long;      /* it was over the limit, and `line` is empty */
    int failure;        /* the errno that ended the reading, or 0 */
    size_t start, end;
    char block[16384];
};

/* Reads the next line, and returns false at the end of the input. It never waits for input beyond
 * the line break. */
bool lines_next(struct lines *lines) MUST_USE;
void lines_free(struct lines *lines);
#define AUTO_LINES __attribute__((cleanup(lines_free)))
