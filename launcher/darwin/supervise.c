#include "launcher/darwin/supervise.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/proc_list.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The supervisor's end of the channel takes the place of standard input, where select can watch it.
 */
#define CHANNEL STDIN_FILENO
/* A timer can continue a process that is meant to stay stopped. */
#define REFREEZE_NS 50000000
#define MS_PER_SECOND 1000

struct darwin_supervisor {
    const struct sandbox_process *process;
    struct proc_list procs;
    pid_t holder; /* the sandbox's group that had the terminal when the command stopped, or 0 */
    uint64_t deadline; /* for when picket is stopped, and its own timer with it; 0 for none */
    int resumes, status;
    bool stopped, frozen;
};

void supervisor_send(int channel, struct supervisor_message message)
{
    while (send(channel, &message, sizeof message, MSG_NOSIGNAL) < 0 && errno == EINTR)
        continue;
}

bool supervisor_receive(int channel, struct supervisor_message *message)
{
    for (size_t have = 0; have < sizeof *message;) {
        ssize_t size = read(channel, (char *)message + have, sizeof *message - have);
        if (size == 0 || (size < 0 && errno != EINTR))
            return false;
        have += size > 0 ? (size_t)size : 0;
    }
    return true;
}

void supervisor_give_up(int channel, int status, const struct error *error)
{
    struct supervisor_message message = {SUPERVISOR_FAILED, status};
    text_copy(message.text, sizeof message.text, error->text);
    supervisor_send(channel, message);
    _exit(status);
}

/* Sharing picket's group, the supervisor has got whatever the terminal sent to all of it. Of other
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

static void pass_signal(struct darwin_supervisor *supervisor, int number)
{
    bool of_terminal =
        number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
    pid_t command = supervisor->procs.command;
    if (supervisor->process->session != SESSION_SHARED) {
        if (!of_terminal || kill(-command, number) != 0)
            kill(command, number);
    } else if (!of_terminal || !take_pending(number)) {
        kill(command, number);
    }
}

static pid_t terminal_holder(const struct darwin_supervisor *supervisor)
{
    pid_t group = tcgetpgrp(supervisor->process->terminal);
    return group > 1 && group != getpgrp() && proc_list_in_group(&supervisor->procs, group) ? group
                                                                                            : 0;
}

static void resume(struct darwin_supervisor *supervisor, int foreground)
{
    int terminal = supervisor->process->terminal;
    pid_t group = getpgid(supervisor->procs.command);
    supervisor->resumes++;
    if (supervisor->frozen || group <= 1)
        return;
    if (foreground && (!supervisor->holder || tcsetpgrp(terminal, supervisor->holder) != 0))
        tcsetpgrp(terminal, group);
    if (supervisor->stopped && group == getpgrp())
        proc_list_signal(&supervisor->procs, SIGCONT);
    else if (supervisor->stopped)
        kill(-group, SIGCONT);
    supervisor->stopped = false;
}

static void freeze(struct darwin_supervisor *supervisor, int unused)
{
    (void)unused;
    supervisor->frozen = true;
    bool still = proc_list_freeze(&supervisor->procs);
    supervisor_send(CHANNEL, (struct supervisor_message){SUPERVISOR_FROZEN, still,
                                                         terminal_holder(supervisor) != 0});
}

static void thaw(struct darwin_supervisor *supervisor, int unused)
{
    (void)unused;
    proc_list_thaw(&supervisor->procs);
    supervisor->frozen = false;
}

static void end_all(struct darwin_supervisor *supervisor, int number)
{
    proc_list_signal(&supervisor->procs, number);
    proc_list_signal(&supervisor->procs, SIGCONT);
}

static void (*const orders[])(struct darwin_supervisor *supervisor, int value) = {
    [SUPERVISOR_SIGNAL] = pass_signal, [SUPERVISOR_RESUME] = resume,   [SUPERVISOR_FREEZE] = freeze,
    [SUPERVISOR_THAW] = thaw,          [SUPERVISOR_END_ALL] = end_all,
};

/* False once the command has ended. Its id stays taken until then, and so is safe to signal. */
static bool follow(struct darwin_supervisor *supervisor)
{
    while (waitpid(supervisor->procs.command, &supervisor->status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(supervisor->status)) {
            supervisor->procs.command = 0;
            return false;
        }
        if (supervisor->frozen)
            continue;
        supervisor->stopped = true;
        supervisor->holder = terminal_holder(supervisor);
        supervisor_send(CHANNEL, (struct supervisor_message){SUPERVISOR_STOPPED,
                                                             WSTOPSIG(supervisor->status),
                                                             supervisor->resumes});
    }
    return true;
}

/* Waits for an order or a SIGCHLD. False if picket has let go. */
static bool obey(struct darwin_supervisor *supervisor)
{
    struct timespec pause = {.tv_sec = !supervisor->frozen, .tv_nsec = REFREEZE_NS};
    struct supervisor_message message;
    sigset_t blocked;
    fd_set readable;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    FD_ZERO(&readable);
    FD_SET(CHANNEL, &readable);
    int ready = pselect(CHANNEL + 1, &readable, NULL, NULL,
                        supervisor->frozen || supervisor->deadline ? &pause : NULL, &blocked);
    if (supervisor->deadline && clock_ms() > supervisor->deadline)
        end_all(supervisor, SIGKILL);
    if (ready == 0 && supervisor->frozen)
        proc_list_stop(&supervisor->procs);
    if (ready <= 0)
        return ready == 0 || errno == EINTR;
    if (!supervisor_receive(CHANNEL, &message))
        return false;
    if (message.word < COUNT_OF(orders))
        orders[message.word](supervisor, message.value);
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

static _Noreturn void keep(const struct supervisor_options *options, int channel)
{
    struct sandbox_process process = options->sandbox->process;
    struct darwin_supervisor supervisor = {&process, {options->tag}};
    uint64_t seconds = options->ruleset->policy->limits.wall_seconds.value;
    if (seconds && seconds < INT32_MAX)
        supervisor.deadline = clock_ms() + (seconds + SANDBOX_GRACE_SECONDS) * MS_PER_SECOND;
    struct error error;
    if (sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL) != 0 ||
        !take_place(&process) || (supervisor.procs.command = child_fork()) < 0) {
        error_set_errno(&error, "can't start the command");
        supervisor_give_up(channel, 1, &error);
    }
    if (supervisor.procs.command == 0)
        supervisor_become_command(options, channel);
    bool wanted = let_go(&process, channel);
    while (wanted && follow(&supervisor))
        wanted = obey(&supervisor);
    proc_list_kill(&supervisor.procs);
    if (!wanted && options->companion)
        kill(options->companion, SIGKILL);
    scratch_remove(options->scratch);
    if (wanted)
        supervisor_send(CHANNEL, (struct supervisor_message){SUPERVISOR_EXITED, supervisor.status});
    _exit(0);
}

static bool make_blocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags & ~O_NONBLOCK) == 0;
}

pid_t supervisor_start(const struct supervisor_options *options, int *channel, struct error *error)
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
