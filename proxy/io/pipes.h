/* Pipes for splice, which moves bytes from socket to socket without copying them. A stream borrows
 * one from a small pool, and only while it holds data. A pipe for each tunnel would exceed the
 * user's limit (fs.pipe-user-pages-soft), and the kernel would then shrink the pipes of their other
 * programs. `{0}` is an empty pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PIPE_POOL_SIZE 8

struct pipe {
    bool open, lent;
    int ends[2];
    size_t held;
};

struct pipe_pool {
    struct pipe pipes[PIPE_POOL_SIZE];
    uint64_t retry_at; /* after a failure, no pipe is opened before this clock_ms time */
};

/* Returns NULL if no pipe is available, or the platform has no splice. The caller then copies. */
struct pipe *pipe_borrow(struct pipe_pool *pool);
/* Gives the pipe back to the pool, discarding any bytes still in it. */
void pipe_return(struct pipe *pipe);
void pipe_pool_close(struct pipe_pool *pool);

static inline unsigned pipe_pool_count(const struct pipe_pool *pool)
{
    unsigned open = 0;
    for (size_t i = 0; i < PIPE_POOL_SIZE; i++)
        open += pool->pipes[i].open;
    return open;
}

/* These return what recv and send would on a non-blocking socket. */
ssize_t pipe_fill(struct pipe *pipe, int from, size_t most);
ssize_t pipe_drain(struct pipe *pipe, int to);
