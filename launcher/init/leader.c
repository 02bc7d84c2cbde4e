#include "launcher/init/leader.h"

#include "base/fd.h"
#include "base/file.h"
#include "launcher/init/command_exec.h"
#include "launcher/init/command_id.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/protocol/spawn.h"
#include "launcher/init/protocol/supervisor.h"
#include "launcher/init/protocol/variables.h"
#include "launcher/init/supervise.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The spawner and the leader count against RLIMIT_NPROC too. */
#define SPAWNER_TASKS 2
#define STATUS_END_THE_REST 1

struct leader {
    struct supervisor job;
    const struct launch *launch;
    struct buffer encoded;
    struct spawn spawn;
    int *fds; /* as in enum spawn_fd */
    bool told_to_end;
};

static bool read_spawn(struct leader *leader, size_t fd_count, struct error *error)
{
    struct spawn *spawn = &leader->spawn;
    if (!file_read_fd(leader->fds[SPAWN_FD_SPEC], BUFFER_DEFAULT_LIMIT, &leader->encoded, error))
        return false;
    struct cursor in = cursor_over(leader->encoded.data, leader->encoded.size);
    if (!spawn_decode(spawn, &in) || fd_count != spawn_fd_count(spawn))
        return fail(error, "the command arrived damaged");
    if (spawn->has_terminal)
        leader->job.terminal = fd_take(&leader->fds[fd_count - 1]);
    variables_apply_all(&spawn->environment, &leader->launch->variables);
    variables_apply_all(&spawn->environment, &spawn->overrides);
    return !spawn->environment.failed || fail_memory(error);
}

static bool begin_session(int terminal, struct error *error)
{
    return (setsid() >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
            (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) == 0)) ||
           fail_errno(error, "can't start a new session");
}

/* Everything is first copied above the highest target, so that no dup2 replaces a source. */
static bool place_descriptors(struct leader *leader)
{
    const struct spawn *spawn = &leader->spawn;
    size_t end = SPAWN_FD_PASSED + spawn->passed_count;
    int highest = STDERR_FILENO;
    for (size_t i = 0; i < spawn->passed_count; i++)
        highest = spawn->passed[i] > highest ? spawn->passed[i] : highest;
    for (size_t i = SPAWN_FD_CHANNEL; i < end; i++) {
        int copy = fcntl(leader->fds[i], F_DUPFD_CLOEXEC, highest + 1);
        if (copy < 0)
            return false;
        leader->fds[i] = copy;
    }
    for (size_t i = SPAWN_FD_INPUT; i < end; i++) {
        int target =
            i < SPAWN_FD_PASSED ? (int)i - SPAWN_FD_INPUT : spawn->passed[i - SPAWN_FD_PASSED];
        if (dup2(leader->fds[i], target) != target)
            return false;
    }
    return true;
}

static bool prepare_command(struct leader *leader, struct error *error)
{
    AUTO_FD int cgroup = leader->launch->fds[LAUNCH_FD_CGROUP];
    if (!command_exec_enter_cgroup(cgroup, error))
        return false;
    fd_close(&cgroup);
    if (setpgid(0, 0) != 0)
        return fail_errno(error, "can't give the command a process group");
    if (leader->spawn.foreground)
        tcsetpgrp(leader->job.terminal, getpid());
    if (chdir(leader->spawn.directory) != 0)
        return fail_errno(error, "can't enter the working directory, %s, in the sandbox",
                          leader->spawn.directory);
    umask(leader->spawn.umask);
    /* The broker must be able to read the arguments of the coming exec. Other commands can then
     * reach into this process too, so it holds nothing by now but what is this command's. */
    return (place_descriptors(leader) && prctl(PR_SET_DUMPABLE, 1) == 0) ||
           fail_errno(error, "can't pass its descriptors to the command");
}

static _Noreturn void become_command(struct leader *leader, unsigned own_tasks)
{
    const struct spawn *spawn = &leader->spawn;
    struct command_start command = {spawn->arguments.items, spawn->environment.items,
                                    leader->launch->limits, own_tasks + SPAWNER_TASKS,
                                    spawn->ignored_signals, spawn->blocked_signals};
    struct error error;
    command.limits.open_files = spawn->open_files;
    if (!prepare_command(leader, &error))
        host_channel_fail(leader->fds[SPAWN_FD_CHANNEL], 1, &error);
    command_exec(&command, leader->fds[SPAWN_FD_CHANNEL]);
}

/* A terminal signals a whole group, and the command's is not in the user's terminal's session. */
static void forward_signal(const struct supervisor *job, int number)
{
    if (!supervisor_is_terminal_signal(number) || kill(-job->command, number) != 0)
        kill(job->command, number);
}

static void signal_many(const struct supervisor *job, pid_t pid, int number)
{
    (void)pid;
    kill(job->command, number);
}

static bool is_commands_group(const struct supervisor *job, pid_t group)
{
    (void)job;
    return group != getpid();
}

/* Returns false once the command's picket has gone. */
static bool serve_request(struct leader *leader)
{
    struct message message;
    struct error error;
    enum channel_status status = channel_receive(leader->job.channel, false, &message, &error);
    if (status != CHANNEL_MESSAGE)
        return status == CHANNEL_EMPTY;
    uint32_t value = cursor_u32(&message.body);
    if (message.type == LAUNCH_SIGNAL)
        leader->told_to_end |=
            (value == SIGHUP || value == SIGINT || value == SIGQUIT || value == SIGTERM) &&
            !(leader->spawn.ignored_signals >> (value - 1) & 1);
    if (message.type == LAUNCH_SIGNAL || message.type == LAUNCH_RESUME)
        supervisor_handle_request(&leader->job, message.type, value);
    return true;
}

static void add_tasks(void *count, pid_t pid, pid_t id)
{
    (void)id;
    *(uint64_t *)count += supervise_threads_of(pid);
}

/* The command has already been reaped, and its leader is counted in its place. */
static uint32_t limits_reached(const struct leader *leader)
{
    uint64_t most = leader->launch->limits.processes;
    uint64_t count = 0;
    bool at_limit = most && command_id_visit_all(add_tasks, &count) && count >= most;
    return (supervise_tmp_is_full() ? LAUNCH_REACHED_TMP : 0) |
           (at_limit ? LAUNCH_REACHED_PROCESSES : 0);
}

/* Returns whether the command has ended, which it then has reported. */
static bool reap_children(struct leader *leader, int children)
{
    struct signalfd_siginfo info;
    int status;
    if (read(children, &info, sizeof info) < 0)
        return false;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != leader->job.command || !supervisor_handle_status(&leader->job, status))
            continue;
        launch_send(leader->job.channel, LAUNCH_EXITED, (uint32_t)status,
                    status ? limits_reached(leader) : 0);
        return true;
    }
    return false;
}

/* Returns whether what the command has left in the background may go on. */
static bool watch_command(struct leader *leader)
{
    AUTO_FD int children = supervise_open_children();
    struct pollfd waits[] = {{leader->job.channel, POLLIN}, {children, POLLIN}};
    while (children >= 0 && (poll(waits, COUNT_OF(waits), -1) >= 0 || errno == EINTR)) {
        if (waits[0].revents && !serve_request(leader))
            break;
        if (waits[1].revents && reap_children(leader, children))
            return !leader->told_to_end;
    }
    return false;
}

void leader_main(const struct launch *launch, unsigned own_tasks, struct message *request)
{
    static const struct supervisor_ops ops = {.signal_many = signal_many,
                                              .forward_signal = forward_signal,
                                              .is_sandbox_group = is_commands_group,
                                              .send = launch_send};
    struct leader leader = {
        {&ops, .session = SESSION_NEW, .channel = request->fds[SPAWN_FD_CHANNEL], .terminal = -1},
        launch,
        .fds = request->fds};
    struct error error;
    prctl(PR_SET_NAME, "sandbox-leader");
    if (!read_spawn(&leader, request->fd_count, &error) ||
        !begin_session(leader.job.terminal, &error))
        host_channel_fail(leader.job.channel, 1, &error);
    leader.job.command = fork();
    if (leader.job.command == 0)
        become_command(&leader, own_tasks);
    if (leader.job.command < 0) {
        error_set_errno(&error, "can't start the command");
        host_channel_fail(leader.job.channel, 1, &error);
    }
    /* The other end of a pipe must see the command close it. */
    request->fds[SPAWN_FD_CHANNEL] = -1;
    message_release(request);
    if (!watch_command(&leader))
        _exit(STATUS_END_THE_REST);
    fd_close(&leader.job.channel);
    while (waitpid(-1, NULL, __WALL) > 0 || errno == EINTR)
        continue;
    _exit(0);
}
