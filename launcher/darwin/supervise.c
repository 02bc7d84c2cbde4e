#include "launcher/darwin/supervise.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/proc_list.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The supervisor moves its end of the channel to descriptor 0, so that it fits in an fd_set. */
#define CHANNEL STDIN_FILENO

static bool send_message(int channel, const struct supervise_message *message)
{
    while (send(channel, message, sizeof *message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool supervise_send(int channel, enum launch_message type, uint32_t first, uint32_t second)
{
    return send_message(channel, &(struct supervise_message){type, (int)first, (int)second});
}

bool supervise_receive(int channel, struct supervise_message *message)
{
    for (size_t have = 0; have < sizeof *message;) {
        ssize_t size = read(channel, (char *)message + have, sizeof *message - have);
        if (size == 0 || (size < 0 && errno != EINTR))
            return false;
        have += size > 0 ? (size_t)size : 0;
    }
    return true;
}

void supervise_fail(int channel, int status, const struct error *error)
{
    struct supervise_message message = {LAUNCH_FAILED, status};
    text_copy(message.text, sizeof message.text, error->text);
    send_message(channel, &message);
    _exit(status);
}

/* If the supervisor is in picket's group, a pending terminal signal shows that the whole group got
 * it. Other signals prove nothing, because `killall picket` reaches the supervisor too. */
static bool consume_pending_signal(int number)
{
    sigset_t signals;
    if (sigpending(&signals) != 0 || sigismember(&signals, number) != 1)
        return false;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    return sigwait(&signals, &number) == 0;
}

static void forward_signal(const struct supervisor *supervisor, int number)
{
    bool of_terminal = supervisor_is_terminal_signal(number);
    if (supervisor->session != SESSION_SHARED) {
        if (!of_terminal || kill(-supervisor->command, number) != 0)
            kill(supervisor->command, number);
    } else if (!of_terminal || !consume_pending_signal(number)) {
        kill(supervisor->command, number);
    }
}

/* Returns true once the command has ended. Until it is reaped, its PID is safe to signal. */
static bool reap_command(struct supervisor *supervisor, int *status)
{
    while (waitpid(supervisor->command, status, WNOHANG | WUNTRACED) > 0) {
        if (supervisor_handle_status(supervisor, *status)) {
            supervisor->command = 0;
            return true;
        }
    }
    return false;
}

/* Waits for a request, a SIGCHLD or a timeout. Returns false once picket has closed the channel. */
static bool await_request(struct supervisor *supervisor)
{
    int ms = supervisor_timeout_ms(supervisor);
    struct timespec timeout = {ms / 1000, ms % 1000 * 1000000L};
    struct supervise_message message;
    sigset_t blocked;
    fd_set readable;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    FD_ZERO(&readable);
    FD_SET(CHANNEL, &readable);
    int ready = pselect(CHANNEL + 1, &readable, NULL, NULL, ms < 0 ? NULL : &timeout, &blocked);
    if (ready < 0 && errno != EINTR)
        return false;
    supervisor_tick(supervisor);
    if (ready <= 0)
        return true;
    if (!supervise_receive(CHANNEL, &message))
        return false;
    supervisor_handle_request(supervisor, message.type, (uint32_t)message.value);
    return true;
}

static void on_child(int number)
{
    (void)number;
}

/* Leaves picket's process group if it can, so as to survive a SIGKILL sent to that group. */
static bool leave_picket_group(const struct sandbox_process *process)
{
    if (process->session != SESSION_NEW)
        return process->session == SESSION_SHARED || setpgid(0, 0) == 0;
    return setsid() >= 0 && (process->terminal < 0 || ioctl(process->terminal, TIOCSCTTY, 0) == 0);
}

/* Closes the supervisor's copies of the streams, so that the other end of a pipe sees the command
 * close it. The terminal may be one of them, and so is duplicated first. */
static bool release_streams(int *terminal, int channel)
{
    if (*terminal >= 0)
        *terminal = fcntl(*terminal, F_DUPFD, STDERR_FILENO + 1);
    return dup2(channel, CHANNEL) == CHANNEL && dup2(channel, STDOUT_FILENO) >= 0 &&
           dup2(channel, STDERR_FILENO) >= 0 && child_close_others(terminal, 1);
}

static _Noreturn void supervise_main(const struct supervise_options *options, int channel)
{
    static const struct supervisor_ops ops = {proc_list_visit, proc_list_signal,
                                              forward_signal,  proc_list_has_group,
                                              supervise_send,  .refreeze_ms = 50};
    const struct sandbox_process *process = &options->sandbox->process;
    struct supervisor supervisor = {&ops, options->tag, process->session, .channel = CHANNEL,
                                    .terminal = process->terminal};
    supervisor_set_time_limit(&supervisor, options->ruleset->policy->limits.wall_seconds.value);
    int status = 0;
    struct error error;
    if (sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL) != 0 ||
        !leave_picket_group(process) || (supervisor.command = child_fork()) < 0) {
        error_set_errno(&error, "can't start the command");
        supervise_fail(channel, 1, &error);
    }
    if (supervisor.command == 0)
        supervise_exec_command(options, channel);
    bool host_alive = release_streams(&supervisor.terminal, channel);
    while (host_alive && !reap_command(&supervisor, &status))
        host_alive = await_request(&supervisor);
    proc_list_kill(options->tag, supervisor.command);
    if (!host_alive && options->companion)
        kill(options->companion, SIGKILL);
    scratch_remove(options->scratch);
    if (host_alive)
        supervise_send(CHANNEL, LAUNCH_EXITED, (uint32_t)status, 0);
    _exit(0);
}

static bool make_blocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags & ~O_NONBLOCK) == 0;
}

pid_t supervise_start(const struct supervise_options *options, int *channel, struct error *error)
{
    int ends[2] = {-1, -1};
    bool open =
        fd_socket_pair(SOCK_STREAM, ends) && make_blocking(ends[0]) && make_blocking(ends[1]);
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    pid_t pid = open ? child_fork() : -1;
    if (pid == 0)
        supervise_main(options, theirs);
    if (pid < 0)
        error_set_errno(error, "can't start the command");
    else
        *channel = fd_take(&ours);
    return pid;
}
