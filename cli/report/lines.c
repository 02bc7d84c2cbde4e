#include "cli/report/lines.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static bool read_block(struct lines *lines)
{
    ssize_t size;
    while ((size = read(lines->fd, lines->block, sizeof lines->block)) < 0) {
        if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = lines->fd, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            lines->failure = errno;
            return false;
        }
    }
    lines->start = 0;
    lines->end = (size_t)size;
    return size > 0;
}

bool lines_next(struct lines *lines)
{
    const char *stop = NULL;
    lines->too_long = false;
    buffer_truncate(&lines->line, 0);
    while (!stop && (lines->start < lines->end || read_block(lines))) {
        const char *from = lines->block + lines->start;
        stop = memchr(from, '\n', lines->end - lines->start);
        size_t size = stop ? (size_t)(stop - from) : lines->end - lines->start;
        lines->start += size + (stop ? 1 : 0);
        lines->too_long |= lines->line.size + size > lines->limit;
        if (lines->too_long)
            buffer_truncate(&lines->line, 0);
        else
            buffer_add(&lines->line, from, size);
    }
    if (lines->line.failed)
        lines->failure = ENOMEM;
    return !lines->failure && (stop || lines->line.size || lines->too_long);
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->line);
}
