#include "netns/linux/setup.h"

#include "base/fd.h"
#include <errno.h>

struct setup_task {
    struct setup *setup;
    setup_step *step;
    void *argument;
};

static void on_socket(void *argument, int fd, int code)
{
    struct setup_task task = *(struct setup_task *)argument;
    struct setup *setup = task.setup;
    struct error error;
    free(argument);
    /* If the sandbox has ended, report nothing here. The launcher has bubblewrap's own message, and
     * explains why. */
    setup->abandoned |= code == ECANCELED;
    if (setup->abandoned) {
        fd_close(&fd);
        return;
    }
    errno = code;
    if (!task.step(task.argument, fd, &error)) {
        setup->abandoned = true;
        setup->failed(setup->argument, &error);
    } else if (--setup->pending == 0) {
        setup->done(setup->argument);
    }
}

bool setup_add(struct setup *setup, enum socket_kind kind, setup_step *step, void *argument,
               struct error *error)
{
    struct setup_task *task = malloc(sizeof *task);
    if (!task)
        return fail_memory(error);
    *task = (struct setup_task){setup, step, argument};
    if (!socket_client_request(setup->socket_client, kind, on_socket, task, error)) {
        free(task);
        return false;
    }
    setup->pending++;
    return true;
}
