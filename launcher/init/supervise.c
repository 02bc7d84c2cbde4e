#include "launcher/init/supervise.h"

#include "base/clock.h"
#include "base/fd.h"
#include "launcher/init/freezer.h"
#include "launcher/init/proc_list.h"
#include "netns/channel.h"
#include "netns/socket_server.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* A timer can continue a process that is meant to stay stopped. */
#define REFREEZE_MS 10

struct supervisor {
    const struct launch *launch;
    pid_t command;
    int channel;
    pid_t holder; /* the sandbox's group that had the terminal when the command stopped, or 0 */
    uint32_t resumes;
    uint64_t deadline; /* 0 for none */
    struct freezer freezer;
    bool stopped, frozen, over;
};

static bool take_pending(const sigset_t *signals)
{
    return sigtimedwait(signals, NULL, &(struct timespec){0}) > 0;
}

void supervise_forget_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    while (take_pending(&all))
        continue;
}

/* picket can't tell a signal sent to it from one sent to its process group. The init can: it is in
 * that group too, and the kernel signals a group's newer members first. */
static bool was_for_group(const struct supervisor *supervisor, int number)
{
    sigset_t one;
    if (supervisor->launch->session == SESSION_NEW)
        return number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
    return sigemptyset(&one) == 0 && sigaddset(&one, number) == 0 && take_pending(&one);
}

/* A group outside the sandbox has the number 0 here. */
static void pass_signal(struct supervisor *supervisor, uint32_t value)
{
    int number = (int)value;
    pid_t group = getpgid(supervisor->command);
    if (!was_for_group(supervisor, number))
        kill(supervisor->command, number);
    else if (group > 1)
        kill(-group, number);
}

/* 0 unless it is a group in the sandbox. */
static pid_t terminal_holder(const struct supervisor *supervisor)
{
    pid_t group = tcgetpgrp(supervisor->launch->fds[LAUNCH_FD_TERMINAL]);
    return group > 1 ? group : 0;
}

static void resume(struct supervisor *supervisor, uint32_t foreground)
{
    int terminal = supervisor->launch->fds[LAUNCH_FD_TERMINAL];
    pid_t group = getpgid(supervisor->command);
    supervisor->resumes++;
    if (supervisor->frozen)
        return;
    if (foreground && (!supervisor->holder || tcsetpgrp(terminal, supervisor->holder) != 0) &&
        group > 1)
        tcsetpgrp(terminal, group);
    if (supervisor->stopped)
        kill(group > 1 ? -group : 0, SIGCONT);
    supervisor->stopped = false;
}

static void freeze(struct supervisor *supervisor, uint32_t unused)
{
    (void)unused;
    supervisor->frozen = true;
    if (freezer_stop(&supervisor->freezer))
        launch_send(supervisor->channel, LAUNCH_FROZEN, terminal_holder(supervisor) != 0, 0);
}

static void thaw(struct supervisor *supervisor, uint32_t unused)
{
    (void)unused;
    freezer_release(&supervisor->freezer);
    supervisor->frozen = false;
}

static void end_all(struct supervisor *supervisor, uint32_t number)
{
    (void)supervisor;
    kill(-1, (int)number);
    kill(-1, SIGCONT);
}

static void (*const orders[])(struct supervisor *supervisor, uint32_t value) = {
    [LAUNCH_SIGNAL] = pass_signal, [LAUNCH_RESUME] = resume,   [LAUNCH_FREEZE] = freeze,
    [LAUNCH_THAW] = thaw,          [LAUNCH_END_ALL] = end_all,
};

static void obey(struct supervisor *supervisor)
{
    struct message message;
    struct error error;
    enum channel_status status = channel_receive(supervisor->channel, false, &message, &error);
    if (status != CHANNEL_MESSAGE)
        supervisor->over |= status != CHANNEL_EMPTY;
    else if (message.type < COUNT_OF(orders) && orders[message.type])
        orders[message.type](supervisor, cursor_u32(&message.body));
}

/* The command has been reaped, and counts as one more. */
static uint32_t limits_met(const struct launch_limits *limits)
{
    struct statvfs tmp;
    bool full = statvfs("/tmp", &tmp) == 0 && tmp.f_blocks && !tmp.f_bavail;
    bool crowded = limits->processes && proc_list_count_tasks() + 1 >= limits->processes;
    return (full ? LAUNCH_MET_TMP : 0) | (crowded ? LAUNCH_MET_PROCESSES : 0);
}

static void note_change(struct supervisor *supervisor, int status)
{
    if (WIFCONTINUED(status)) {
        supervisor->stopped = false;
    } else if (!WIFSTOPPED(status)) {
        launch_send(supervisor->channel, LAUNCH_EXITED, (uint32_t)status,
                    status ? limits_met(&supervisor->launch->limits) : 0);
        supervisor->over = true;
    } else if (!supervisor->frozen) {
        supervisor->stopped = true;
        supervisor->holder = terminal_holder(supervisor);
        launch_send(supervisor->channel, LAUNCH_STOPPED, (uint32_t)WSTOPSIG(status),
                    supervisor->resumes);
    }
}

static void reap(struct supervisor *supervisor, int children)
{
    struct signalfd_siginfo info;
    int status;
    if (read(children, &info, sizeof info) < 0)
        return;
    for (pid_t pid;
         !supervisor->over && (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;)
        if (pid == supervisor->command)
            note_change(supervisor, status);
}

/* picket stops with its job, and its timer with it, while other groups in the sandbox run on. */
static void keep_deadline(struct supervisor *supervisor)
{
    if (!supervisor->deadline || clock_ms() < supervisor->deadline)
        return;
    kill(-1, SIGKILL);
    supervisor->deadline = 0;
}

static int wait_ms(const struct supervisor *supervisor)
{
    if (supervisor->frozen)
        return REFREEZE_MS;
    if (!supervisor->deadline)
        return -1;
    uint64_t now = clock_ms(), left = supervisor->deadline > now ? supervisor->deadline - now : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

/* Leaves the host nothing to wait for but the init itself. */
static void end_the_rest(void)
{
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, 0) > 0)
        continue;
}

bool supervise_command(const struct launch *launch, pid_t command, int channel, struct error *error)
{
    struct supervisor supervisor = {.launch = launch, .command = command, .channel = channel};
    if (launch->limits.wall_seconds)
        supervisor.deadline =
            clock_ms() + (launch->limits.wall_seconds + SANDBOX_GRACE_SECONDS) * 1000;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    AUTO_FD int children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children < 0)
        return fail_errno(error, "can't watch the command");
    struct pollfd waits[] = {
        {children, POLLIN}, {channel, POLLIN}, {launch->fds[LAUNCH_FD_BRIDGE], POLLIN}};
    while (!supervisor.over) {
        if (poll(waits, COUNT_OF(waits), wait_ms(&supervisor)) < 0 && errno != EINTR)
            return fail_errno(error, "can't watch the command");
        keep_deadline(&supervisor);
        if (supervisor.frozen)
            freezer_keep(&supervisor.freezer);
        if (waits[0].revents)
            reap(&supervisor, children);
        if (waits[1].revents)
            obey(&supervisor);
        if (waits[2].revents && !socket_server_serve(waits[2].fd))
            waits[2].fd = -1;
    }
    end_the_rest();
    return true;
}
