#include "proxy/io/acceptor.h"

#include "base/event.h"
#include "base/fd.h"
#include "proxy/io/sockets.h"
#include <errno.h>

enum {
    BATCH = 16, /* so that a flood of connections can't starve those already open */
    PAUSE_MS = 50,
};

struct acceptor {
    int listener;
    struct event *ready, *resume;
    acceptor_callback *callback;
    void *argument;
    bool held;
    bool *freed; /* lets on_ready learn that a callback has freed the acceptor */
};

static void pause_accepting(struct acceptor *acceptor)
{
    const struct timeval pause = {.tv_usec = PAUSE_MS * 1000L};
    if (evtimer_add(acceptor->resume, &pause) == 0)
        event_del(acceptor->ready);
}

static void on_resume(evutil_socket_t unused, short what, void *argument)
{
    (void)unused;
    (void)what;
    struct acceptor *acceptor = argument;
    if (event_add(acceptor->ready, NULL) != 0)
        pause_accepting(acceptor);
}

static void on_ready(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct acceptor *acceptor = argument;
    bool freed = false;
    acceptor->freed = &freed;
    for (int i = 0; i < BATCH && !acceptor->held; i++) {
        struct sockaddr_storage peer = {0};
        int fd = socket_accept(listener, &peer);
        if (fd < 0) {
            if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
                pause_accepting(acceptor);
            break;
        }
        acceptor->callback(acceptor->argument, fd, (struct sockaddr *)&peer);
        if (freed)
            return;
    }
    acceptor->freed = NULL;
}

struct acceptor *acceptor_new(struct event_base *base, int listener, acceptor_callback *callback,
                              void *argument, struct error *error)
{
    struct acceptor *acceptor = allocate(sizeof *acceptor, error);
    if (!acceptor) {
        fd_close(&listener);
        return NULL;
    }
    *acceptor = (struct acceptor){.listener = listener, .callback = callback, .argument = argument};
    acceptor->ready = event_new(base, listener, EV_READ | EV_PERSIST, on_ready, acceptor);
    acceptor->resume = evtimer_new(base, on_resume, acceptor);
    if (acceptor->ready && acceptor->resume && fd_nonblocking(listener) &&
        event_add(acceptor->ready, NULL) == 0)
        return acceptor;
    error_set_errno(error, "can't watch a listening socket");
    acceptor_free(acceptor);
    return NULL;
}

void acceptor_hold(struct acceptor *acceptor, bool held)
{
    acceptor->held = held;
    evtimer_del(acceptor->resume);
    if (held)
        event_del(acceptor->ready);
    else if (event_add(acceptor->ready, NULL) != 0)
        pause_accepting(acceptor);
}

void acceptor_free(struct acceptor *acceptor)
{
    if (!acceptor)
        return;
    if (acceptor->freed)
        *acceptor->freed = true;
    event_release(&acceptor->ready);
    event_release(&acceptor->resume);
    fd_close(&acceptor->listener);
    free(acceptor);
}
