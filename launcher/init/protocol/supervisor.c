#include "launcher/init/protocol/supervisor.h"

#include "base/clock.h"
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define FREEZE_TIMEOUT_MS 3000

bool supervisor_is_terminal_signal(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
}

/* The terminal's foreground process group if it is one of the sandbox's, and otherwise 0. */
static pid_t foreground_group(const struct supervisor *supervisor)
{
    pid_t group = tcgetpgrp(supervisor->terminal);
    const struct supervisor_ops *ops = supervisor->ops;
    return group > 1 && (!ops->is_sandbox_group || ops->is_sandbox_group(supervisor, group)) ? group
                                                                                             : 0;
}

/* In a PID namespace, a process group that began outside it has the ID 0. */
static void resume_command(struct supervisor *supervisor, bool give_terminal)
{
    pid_t group = getpgid(supervisor->command), previous = supervisor->foreground;
    supervisor->resumes++;
    if (supervisor->frozen || group < 0)
        return;
    if (give_terminal && (!previous || tcsetpgrp(supervisor->terminal, previous) != 0) && group > 1)
        tcsetpgrp(supervisor->terminal, group);
    if (supervisor->stopped && group > 1 && group != getpgrp())
        kill(-group, SIGCONT);
    else if (supervisor->stopped)
        supervisor->ops->signal_many(supervisor, 0, SIGCONT);
    supervisor->stopped = false;
}

/* Returns whether the process was already unable to run. A blocked one, such as a parent in vfork,
 * counts once it has been sent SIGSTOP, because it will stop as soon as it wakes. */
static bool freeze_process(void *context, pid_t pid, enum proc_state state)
{
    struct buffer *pids = context;
    bool signalled = false;
    for (size_t at = 0; state != PROC_STOPPED && !signalled && at < pids->size; at += sizeof pid)
        signalled = memcmp(pids->data + at, &pid, sizeof pid) == 0;
    if (state == PROC_STOPPED || (signalled && state == PROC_BLOCKED))
        return true;
    if (!signalled)
        buffer_add(pids, &pid, sizeof pid);
    if (!pids->failed)
        kill(pid, SIGSTOP);
    return false;
}

static bool freeze_pass(struct supervisor *supervisor)
{
    return supervisor->ops->each_process(supervisor, freeze_process, &supervisor->frozen_pids);
}

/* A process can fork during a pass, so this repeats until one pass finds nothing running. */
static void freeze_sandbox(struct supervisor *supervisor)
{
    bool done;
    supervisor->frozen = true;
    for (uint64_t end = clock_ms() + FREEZE_TIMEOUT_MS;
         !(done = freeze_pass(supervisor)) && clock_ms() < end;)
        poll(NULL, 0, 1);
    supervisor->ops->send(supervisor->channel, LAUNCH_FROZEN, done,
                          foreground_group(supervisor) != 0);
}

/* Parents were stopped first and continue last, so that a shell doesn't see its job stop. */
static void thaw_sandbox(struct supervisor *supervisor)
{
    const pid_t *pids = (const void *)supervisor->frozen_pids.data;
    for (size_t i = supervisor->frozen_pids.size / sizeof *pids; i-- > 0;)
        kill(pids[i], SIGCONT);
    buffer_free(&supervisor->frozen_pids);
    supervisor->frozen_pids = (struct buffer){0};
    supervisor->frozen = false;
}

void supervisor_handle_request(struct supervisor *supervisor, unsigned type, uint32_t value)
{
    switch (type) {
    case LAUNCH_SIGNAL:
        supervisor->ops->forward_signal(supervisor, (int)value);
        break;
    case LAUNCH_RESUME:
        resume_command(supervisor, value);
        break;
    case LAUNCH_FREEZE:
        freeze_sandbox(supervisor);
        break;
    case LAUNCH_THAW:
        thaw_sandbox(supervisor);
        break;
    case LAUNCH_END_ALL:
        supervisor->ops->signal_many(supervisor, -1, (int)value);
        supervisor->ops->signal_many(supervisor, -1, SIGCONT);
        break;
    default:
        break;
    }
}

bool supervisor_handle_status(struct supervisor *supervisor, int status)
{
    if (WIFCONTINUED(status)) {
        supervisor->stopped = false;
    } else if (WIFSTOPPED(status) && !supervisor->frozen) {
        supervisor->stopped = true;
        supervisor->foreground = foreground_group(supervisor);
        supervisor->ops->send(supervisor->channel, LAUNCH_STOPPED, (uint32_t)WSTOPSIG(status),
                              supervisor->resumes);
    }
    return WIFEXITED(status) || WIFSIGNALED(status);
}

void supervisor_set_time_limit(struct supervisor *supervisor, uint64_t seconds)
{
    if (seconds && seconds < INT32_MAX)
        supervisor->deadline_ms = clock_ms() + (seconds + SANDBOX_GRACE_SECONDS) * 1000;
}

int supervisor_timeout_ms(const struct supervisor *supervisor)
{
    if (supervisor->frozen)
        return supervisor->ops->refreeze_ms;
    if (!supervisor->deadline_ms)
        return -1;
    uint64_t now = clock_ms(),
             left = supervisor->deadline_ms > now ? supervisor->deadline_ms - now : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

void supervisor_tick(struct supervisor *supervisor)
{
    if (supervisor->deadline_ms && clock_ms() >= supervisor->deadline_ms) {
        supervisor->ops->signal_many(supervisor, -1, SIGKILL);
        supervisor->deadline_ms = 0;
    }
    if (supervisor->frozen)
        freeze_pass(supervisor);
}
