/* Kernel pipes through which bytes go from socket to socket without being copied. They are lent
 * from a small pool, only while they hold data: a pipe for each tunnel would use up the user's pipe
 * budget, and so shrink the pipes of their other programs. `{0}` is an empty pool. */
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
    uint64_t retry_at; /* by clock_ms, after the system refused a pipe */
};

/* NULL if none is to be had, as on a platform without splice: the caller copies instead. */
struct pipe *pipe_borrow(struct pipe_pool *pool);
/* Discards whatever it still holds. */
void pipe_return(struct pipe *pipe);
void pipe_pool_close(struct pipe_pool *pool);

/* As recv and send on a non-blocking socket. */
ssize_t pipe_fill(struct pipe *pipe, int from, size_t most);
ssize_t pipe_drain(struct pipe *pipe, int to);
