#include "launcher/linux/keeper_process.h"

#include "base/event.h"
#include "base/fd.h"
#include "netns/linux/helper_process.h"
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_DELAY_US 10000

struct keeper_process {
    struct keeper_process_options options;
    struct event *timer;
    pid_t pid;
};

static void on_start_timer(evutil_socket_t fd, short what, void *argument)
{
    struct keeper_process *keeper = argument;
    struct keeper_process_options *options = &keeper->options;
    struct error cause, error;
    (void)fd, (void)what;
    if (!helper_process_spawn(options->program, LAUNCH_KEEPER_NAME, options->link, NULL,
                              &keeper->pid, &cause)) {
        if (sink_fallback(options->sandbox->sink, &error, LAUNCH_KEEPER_GAP ": %s", cause.text))
            launch_send(options->link, LAUNCH_KEEPER_READY, false, 0);
        else
            launch_send_text(options->link, LAUNCH_FAILED, 1, error.text);
    }
    fd_close(&options->program);
    fd_close(&options->link);
}

struct keeper_process *keeper_process_new(const struct keeper_process_options *options,
                                          struct error *error)
{
    struct keeper_process *keeper = allocate(sizeof *keeper, error);
    if (!keeper) {
        close(options->program);
        close(options->link);
        return NULL;
    }
    struct timeval delay = {.tv_usec = options->sandbox->sink->strict ? 0 : START_DELAY_US};
    keeper->options = *options;
    keeper->timer = evtimer_new(options->sandbox->base, on_start_timer, keeper);
    if (keeper->timer && event_add(keeper->timer, &delay) == 0)
        return keeper;
    error_set(error, "can't schedule the start of %s", LAUNCH_KEEPER_NAME);
    keeper_process_free(keeper);
    return NULL;
}

void keeper_process_free(struct keeper_process *keeper)
{
    if (!keeper)
        return;
    event_release(&keeper->timer);
    fd_close(&keeper->options.program);
    fd_close(&keeper->options.link);
    /* This wait fails if the calling program has reaped the keeper, whose ID may be in use again.
     */
    if (keeper->pid > 0 && waitpid(keeper->pid, NULL, WNOHANG) == 0) {
        kill(keeper->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
    }
    free(keeper);
}
