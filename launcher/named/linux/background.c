#include "launcher/named/linux/background.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <unistd.h>

/* This covers more than a pty's buffer. */
#define DRAIN_ROUNDS 32

struct background_job {
    LIST_ENTRY(background_job) link;
    uint32_t command;
    char program[64];
    int fds[WIRE_FD_COUNT];
    struct event *output;
};

/* Output that the terminal won't take now is dropped, so that a server never waits for it. */
static bool relay_output(struct background_job *job)
{
    char bytes[4096];
    ssize_t size = read(job->fds[WIRE_FD_PTY], bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        event_del(job->output);
    if (size > 0 && write(job->fds[WIRE_FD_TERMINAL], bytes, (size_t)size) < 0 && errno != EAGAIN)
        fd_close(&job->fds[WIRE_FD_TERMINAL]);
    return size > 0;
}

static void on_output(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    relay_output(argument);
}

void background_add(struct background_list *list, struct event_base *base, uint32_t command,
                    const char *program, int fds[WIRE_FD_COUNT])
{
    struct background_job *job = calloc(1, sizeof *job);
    for (size_t i = 0; i < WIRE_FD_COUNT; i++) {
        if (job)
            job->fds[i] = fd_take(&fds[i]);
        fd_close(&fds[i]);
    }
    if (!job)
        return;
    job->command = command;
    text_copy(job->program, sizeof job->program, program);
    LIST_INSERT_HEAD(list, job, link);
    if (job->fds[WIRE_FD_PTY] < 0)
        return;
    job->output = event_new(base, job->fds[WIRE_FD_PTY], EV_READ | EV_PERSIST, on_output, job);
    if (!job->output || event_add(job->output, NULL) != 0)
        background_remove(list, command);
}

void background_remove(struct background_list *list, uint32_t command)
{
    struct background_job *job = LIST_FIRST(list);
    while (job && job->command != command)
        job = LIST_NEXT(job, link);
    if (!job)
        return;
    for (int round = 0; job->output && round < DRAIN_ROUNDS && relay_output(job); round++)
        continue;
    LIST_REMOVE(job, link);
    event_release(&job->output);
    for (size_t i = 0; i < WIRE_FD_COUNT; i++)
        fd_close(&job->fds[i]);
    free(job);
}

bool background_print(const struct background_list *list, const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    const struct background_job *job = LIST_FIRST(list);
    if (!job)
        return false;
    text_add_printable(&line, job->program);
    text_add_line(&line, ": ", text);
    return !line.failed && write(job->fds[WIRE_FD_ERRORS], line.data, line.size) > 0;
}

void background_clear(struct background_list *list)
{
    while (!LIST_EMPTY(list))
        background_remove(list, LIST_FIRST(list)->command);
}
