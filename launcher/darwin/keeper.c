#include "launcher/darwin/keeper.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/members.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The keeper's end of the channel takes the place of standard input, where select can watch it. */
#define CHANNEL STDIN_FILENO
/* A timer can continue a process that is meant to stay stopped. */
#define REFREEZE_NS 50000000
#define MS_PER_SECOND 1000

struct keeper {
    const struct sandbox_process *process;
    struct members members;
    pid_t holder; /* the sandbox's group that had the terminal when the command stopped, or 0 */
    uint64_t deadline; /* for when picket is stopped, and its own timer with it; 0 for none */
    int resumes, status;
    bool stopped, frozen;
};

void keeper_send(int channel, struct keeper_message message)
{
    while (send(channel, &message, sizeof message, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

bool keeper_receive(int channel, struct keeper_message *message)
{
    for (size_t have = 0; have < sizeof *message;) {
        ssize_t size = read(channel, (char *)message + have, sizeof *message - have);
        if (size == 0 || (size < 0 && errno != EINTR))
            return false;
        have += size > 0 ? (size_t)size : 0;
    }
    return true;
}

void keeper_give_up(int channel, int status, const struct error *error)
{
    struct keeper_message message = {KEEPER_FAILED, status};
    text_copy(message.text, sizeof message.text, error->text);
    keeper_send(channel, message);
    _exit(status);
}

/* Sharing picket's group, the keeper has got whatever the terminal sent to all of it. Of other
 * signals that says nothing: it has picket's name, and so gets those of `killall picket` too. */
static bool take_pending(int number)
{
    sigset_t signals;
    if (sigpending(&signals) != 0 || sigismember(&signals, number) != 1)
        return false;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    return sigwait(&signals, &number) == 0;
}

static void pass_signal(struct keeper *keeper, int number)
{
    bool of_terminal =
        number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
    pid_t command = keeper->members.command;
    if (keeper->process->session != SESSION_SHARED) {
        if (!of_terminal || kill(-command, number) != 0)
            kill(command, number);
    } else if (!of_terminal || !take_pending(number)) {
        kill(command, number);
    }
}

static pid_t terminal_holder(const struct keeper *keeper)
{
    pid_t group = tcgetpgrp(keeper->process->terminal);
    return group > 1 && group != getpgrp() && members_in_group(&keeper->members, group) ? group : 0;
}

static void resume(struct keeper *keeper, int foreground)
{
    int terminal = keeper->process->terminal;
    pid_t group = getpgid(keeper->members.command);
    keeper->resumes++;
    if (keeper->frozen || group <= 1)
        return;
    if (foreground && (!keeper->holder || tcsetpgrp(terminal, keeper->holder) != 0))
        tcsetpgrp(terminal, group);
    if (keeper->stopped && group == getpgrp())
        members_signal(&keeper->members, SIGCONT);
    else if (keeper->stopped)
        kill(-group, SIGCONT);
    keeper->stopped = false;
}

static void freeze(struct keeper *keeper, int unused)
{
    (void)unused;
    keeper->frozen = true;
    bool still = members_freeze(&keeper->members);
    keeper_send(CHANNEL,
                (struct keeper_message){KEEPER_FROZEN, still, terminal_holder(keeper) != 0});
}

static void thaw(struct keeper *keeper, int unused)
{
    (void)unused;
    members_thaw(&keeper->members);
    keeper->frozen = false;
}

static void end_all(struct keeper *keeper, int number)
{
    members_signal(&keeper->members, number);
    members_signal(&keeper->members, SIGCONT);
}

static void (*const orders[])(struct keeper *keeper, int value) = {
    [KEEPER_SIGNAL] = pass_signal, [KEEPER_RESUME] = resume,   [KEEPER_FREEZE] = freeze,
    [KEEPER_THAW] = thaw,          [KEEPER_END_ALL] = end_all,
};

/* False once the command has ended. Its id stays taken until then, and so is safe to signal. */
static bool follow(struct keeper *keeper)
{
    while (waitpid(keeper->members.command, &keeper->status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(keeper->status)) {
            keeper->members.command = 0;
            return false;
        }
        if (keeper->frozen)
            continue;
        keeper->stopped = true;
        keeper->holder = terminal_holder(keeper);
        keeper_send(CHANNEL, (struct keeper_message){KEEPER_STOPPED, WSTOPSIG(keeper->status),
                                                     keeper->resumes});
    }
    return true;
}

/* Waits for an order or a SIGCHLD. False if picket has let go. */
static bool obey(struct keeper *keeper)
{
    struct timespec pause = {.tv_sec = !keeper->frozen, .tv_nsec = REFREEZE_NS};
    struct keeper_message message;
    sigset_t blocked;
    fd_set readable;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    FD_ZERO(&readable);
    FD_SET(CHANNEL, &readable);
    int ready = pselect(CHANNEL + 1, &readable, NULL, NULL,
                        keeper->frozen || keeper->deadline ? &pause : NULL, &blocked);
    if (keeper->deadline && clock_ms() > keeper->deadline)
        end_all(keeper, SIGKILL);
    if (ready == 0 && keeper->frozen)
        members_stop(&keeper->members);
    if (ready <= 0)
        return ready == 0 || errno == EINTR;
    if (!keeper_receive(CHANNEL, &message))
        return false;
    if (message.word < COUNT_OF(orders))
        orders[message.word](keeper, message.value);
    return true;
}

static void on_child(int number)
{
    (void)number;
}

/* Out of picket's group where it can be, so that it outlives a SIGKILL for all of that. */
static bool take_place(const struct sandbox_process *process)
{
    if (process->session != SESSION_NEW)
        return process->session == SESSION_SHARED || setpgid(0, 0) == 0;
    return setsid() >= 0 && (process->terminal < 0 || ioctl(process->terminal, TIOCSCTTY, 0) == 0);
}

/* So that the other end of a pipe sees the command close it. A terminal that is among the streams
 * moves out of their way first. */
static bool let_go(struct sandbox_process *process, int channel)
{
    if (process->terminal >= 0)
        process->terminal = fcntl(process->terminal, F_DUPFD, STDERR_FILENO + 1);
    return dup2(channel, CHANNEL) == CHANNEL && dup2(channel, STDOUT_FILENO) >= 0 &&
           dup2(channel, STDERR_FILENO) >= 0 && child_close_others(&process->terminal, 1);
}

static _Noreturn void keep(const struct keeper_options *options, int channel)
{
    struct sandbox_process process = options->sandbox->process;
    struct keeper keeper = {&process, {options->tag}};
    uint64_t seconds = options->ruleset->policy->limits.wall_seconds.value;
    if (seconds && seconds < INT32_MAX)
        keeper.deadline = clock_ms() + (seconds + SANDBOX_GRACE_SECONDS) * MS_PER_SECOND;
    struct error error;
    if (sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL) != 0 ||
        !take_place(&process) || (keeper.members.command = child_fork()) < 0) {
        error_set_errno(&error, "can't start the command");
        keeper_give_up(channel, 1, &error);
    }
    if (keeper.members.command == 0)
        keeper_become_command(options, channel);
    bool wanted = let_go(&process, channel);
    while (wanted && follow(&keeper))
        wanted = obey(&keeper);
    members_kill(&keeper.members);
    if (!wanted && options->companion)
        kill(options->companion, SIGKILL);
    scratch_remove(options->scratch);
    if (wanted)
        keeper_send(CHANNEL, (struct keeper_message){KEEPER_EXITED, keeper.status});
    _exit(0);
}

static bool make_blocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags & ~O_NONBLOCK) == 0;
}

pid_t keeper_start(const struct keeper_options *options, int *channel, struct error *error)
{
    int ends[2] = {-1, -1};
    bool open =
        fd_socket_pair(SOCK_STREAM, ends) && make_blocking(ends[0]) && make_blocking(ends[1]);
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    pid_t pid = open ? child_fork() : -1;
    if (pid == 0)
        keep(options, theirs);
    if (pid < 0)
        error_set_errno(error, "can't start the command");
    else
        *channel = fd_take(&ours);
    return pid;
}
