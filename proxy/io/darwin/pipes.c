/* macOS has no splice, so the pool lends nothing and every stream is copied. */
#include "proxy/io/pipes.h"

#include <errno.h>

struct pipe *pipe_borrow(struct pipe_pool *pool)
{
    (void)pool;
    return NULL;
}

void pipe_return(struct pipe *pipe)
{
    (void)pipe;
}

void pipe_pool_close(struct pipe_pool *pool)
{
    (void)pool;
}

ssize_t pipe_fill(struct pipe *pipe, int from, size_t most)
{
    (void)pipe;
    (void)from;
    (void)most;
    errno = ENOTSUP;
    return -1;
}

ssize_t pipe_drain(struct pipe *pipe, int to)
{
    return pipe_fill(pipe, to, 0);
}
