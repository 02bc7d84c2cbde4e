#include "proxy/io/pipes.h"

#include "base/clock.h"
#include "base/fd.h"
#include <fcntl.h>

enum {
    PIPE_SIZE = 512 << 10,
    RETRY_MS = 1000,
};

static void pipe_close(struct pipe *pipe)
{
    if (pipe->open) {
        fd_close(&pipe->ends[0]);
        fd_close(&pipe->ends[1]);
    }
    *pipe = (struct pipe){0};
}

/* F_SETPIPE_SZ fails when the user's pipe limit is reached. A small pipe is slower than copying, so
 * it isn't used. */
static bool pipe_open(struct pipe_pool *pool, struct pipe *pipe)
{
    if (clock_ms() < pool->retry_at)
        return false;
    pipe->open = fd_pipe(pipe->ends);
    if (pipe->open && fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_SIZE) >= 0)
        return true;
    pipe_close(pipe);
    pool->retry_at = clock_ms() + RETRY_MS;
    return false;
}

struct pipe *pipe_borrow(struct pipe_pool *pool)
{
    for (struct pipe *pipe = pool->pipes; pipe < pool->pipes + PIPE_POOL_SIZE; pipe++) {
        if (!pipe->lent && (pipe->open || pipe_open(pool, pipe))) {
            pipe->lent = true;
            return pipe;
        }
    }
    return NULL;
}

void pipe_return(struct pipe *pipe)
{
    if (pipe->held)
        pipe_close(pipe);
    pipe->lent = false;
}

void pipe_pool_close(struct pipe_pool *pool)
{
    for (size_t i = 0; i < PIPE_POOL_SIZE; i++)
        pipe_close(&pool->pipes[i]);
}

ssize_t pipe_fill(struct pipe *pipe, int from, size_t most)
{
    ssize_t moved = splice(from, NULL, pipe->ends[1], NULL, most < PIPE_SIZE ? most : PIPE_SIZE,
                           SPLICE_F_NONBLOCK);
    if (moved > 0)
        pipe->held += (size_t)moved;
    return moved;
}

ssize_t pipe_drain(struct pipe *pipe, int to)
{
    ssize_t moved = splice(pipe->ends[0], NULL, to, NULL, pipe->held, SPLICE_F_NONBLOCK);
    if (moved > 0)
        pipe->held -= (size_t)moved;
    return moved;
}
