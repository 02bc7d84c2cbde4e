#include "launcher/init/spawner.h"

#include "base/clock.h"
#include "base/fd.h"
#include "launcher/init/close_fds.h"
#include "launcher/init/command_id.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/leader.h"
#include "launcher/init/protocol/spawn.h"
#include "launcher/init/supervise.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUESTS STDIN_FILENO

struct joined {
    LIST_ENTRY(joined) link;
    pid_t leader;
    uint64_t deadline_ms; /* 0 for none */
    bool in_grace_period;
};

struct spawner {
    const struct launch *launch;
    unsigned own_tasks;
    int children;
    LIST_HEAD(, joined) commands;
};

static struct joined *find_command(const struct spawner *spawner, pid_t leader)
{
    struct joined *command = LIST_FIRST(&spawner->commands);
    while (command && command->leader != leader)
        command = LIST_NEXT(command, link);
    return command;
}

struct signalling {
    const struct spawner *spawner;
    const struct joined *command;
    int number;
};

static void signal_if_member(void *context, pid_t pid, pid_t id)
{
    const struct signalling *signalling = context;
    if (find_command(signalling->spawner, id) == signalling->command)
        kill(pid, signalling->number);
}

/* Signals the processes of one command, or with NULL those of none. If it can't tell which they
 * are, it ends the whole sandbox. */
static void signal_processes(const struct spawner *spawner, const struct joined *command,
                             int number)
{
    if (!command_id_visit_all(signal_if_member, &(struct signalling){spawner, command, number}))
        _exit(1);
}

/* A process that escapes one pass by forking is found after the next of its kin has died. */
static void reap_leaders(struct spawner *spawner)
{
    struct signalfd_siginfo info;
    bool may_have_orphans = false;
    int status;
    if (read(spawner->children, &info, sizeof info) < 0)
        return;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        struct joined *command = find_command(spawner, pid);
        may_have_orphans |= !command || status != 0;
        if (!command)
            continue;
        LIST_REMOVE(command, link);
        free(command);
        launch_send(REQUESTS, (enum launch_message)SPAWN_GONE, (uint32_t)pid, 0);
    }
    if (may_have_orphans)
        signal_processes(spawner, NULL, SIGKILL);
}

static void end_overdue(const struct spawner *spawner, struct joined *command, uint64_t now)
{
    if (command->in_grace_period) {
        kill(command->leader, SIGKILL);
        command->deadline_ms = 0;
        return;
    }
    signal_processes(spawner, command, SIGTERM);
    signal_processes(spawner, command, SIGCONT);
    command->in_grace_period = true;
    command->deadline_ms = now + (uint64_t)SANDBOX_GRACE_SECONDS * 1000;
}

/* Returns how long the loop may sleep, or -1. */
static int enforce_deadlines(const struct spawner *spawner)
{
    uint64_t now = clock_ms(), soonest = UINT64_MAX;
    for (struct joined *command = LIST_FIRST(&spawner->commands); command;
         command = LIST_NEXT(command, link)) {
        if (command->deadline_ms && command->deadline_ms <= now)
            end_overdue(spawner, command, now);
        if (command->deadline_ms && command->deadline_ms - now < soonest)
            soonest = command->deadline_ms - now;
    }
    return soonest == UINT64_MAX ? -1 : soonest < INT_MAX ? (int)soonest : INT_MAX;
}

static _Noreturn void become_leader(const struct spawner *spawner, struct message *request)
{
    launch_send(REQUESTS, (enum launch_message)SPAWN_BEGUN, cursor_u32(&request->body),
                (uint32_t)getpid());
    close(REQUESTS);
    close(spawner->children);
    leader_main(spawner->launch, spawner->own_tasks, request);
}

static void start_command(struct spawner *spawner, struct message *request)
{
    uint64_t seconds = spawner->launch->limits.wall_seconds;
    struct joined *command = calloc(1, sizeof *command);
    pid_t leader = command ? fork() : -1;
    if (leader == 0)
        become_leader(spawner, request);
    if (leader < 0) {
        struct error error;
        error_set_errno(&error, "can't start the command");
        launch_send_text(request->fds[SPAWN_FD_CHANNEL], LAUNCH_FAILED, 1, error.text);
        free(command);
        return;
    }
    command->leader = leader;
    command->deadline_ms = seconds ? clock_ms() + seconds * 1000 : 0;
    LIST_INSERT_HEAD(&spawner->commands, command, link);
}

/* Returns false once the host has gone. */
static bool serve_request(struct spawner *spawner)
{
    struct message request;
    struct error error;
    enum channel_status status = channel_receive(REQUESTS, false, &request, &error);
    if (status != CHANNEL_MESSAGE)
        return status == CHANNEL_EMPTY;
    if (request.type == SPAWN_COMMAND && request.fd_count >= SPAWN_FD_PASSED)
        start_command(spawner, &request);
    message_release(&request);
    return true;
}

static bool announce_ready(struct error *error)
{
    AUTO_FD int terminals = open("/dev/pts", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD int traffic = open("/proc/net/dev", O_RDONLY | O_CLOEXEC);
    if (terminals < 0 || traffic < 0)
        return fail_errno(error, "can't open the sandbox's /dev/pts and /proc/net/dev");
    return channel_send(REQUESTS, SPAWN_READY, NULL, 0, (int[]){terminals, traffic}, 2, error);
}

void spawner_main(const struct launch *launch, struct lockdown *lockdown, unsigned own_tasks,
                  int channel)
{
    struct spawner spawner = {launch, own_tasks};
    int cgroup = launch->fds[LAUNCH_FD_CGROUP];
    struct error error;
    prctl(PR_SET_NAME, "sandbox-spawner");
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        error_set_errno(&error, "can't become the parent of the sandbox's commands");
        host_channel_fail(channel, 1, &error);
    }
    if (!lockdown_enter(lockdown, &error))
        host_channel_fail(channel, 1, &error);
    launch_send(channel, LAUNCH_STARTED, 0, 0);
    if (!announce_ready(&error) ||
        !close_fds_for_command(launch, cgroup >= 0 ? cgroup : REQUESTS, &error))
        host_channel_fail(channel, 1, &error);
    spawner.children = supervise_open_children();
    struct pollfd waits[] = {{spawner.children, POLLIN}, {REQUESTS, POLLIN}};
    while (spawner.children >= 0 &&
           (poll(waits, COUNT_OF(waits), enforce_deadlines(&spawner)) >= 0 || errno == EINTR)) {
        if (waits[0].revents)
            reap_leaders(&spawner);
        if (waits[1].revents && !serve_request(&spawner))
            break;
    }
    _exit(1);
}
