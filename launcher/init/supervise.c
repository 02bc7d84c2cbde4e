#include "launcher/init/supervise.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/questions.h"
#include "launcher/init/broker/recording.h"
#include "launcher/init/exec/judge_link.h"
#include "launcher/init/keeper_link.h"
#include "launcher/init/leftovers.h"
#include "launcher/init/protocol/supervisor.h"
#include "netns/channel.h"
#include "netns/socket_server.h"
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tracees can stop faster than they are resumed, and must not keep the loop from its other work. */
#define MOST_WAITS_IN_A_ROW 64
#define CONTINUED_STATUS 0xffff

struct init_supervisor {
    struct supervisor shared; /* first, so that its callbacks can find the rest */
    struct broker *broker;
};

static bool consume_pending_signal(const sigset_t *signals)
{
    return sigtimedwait(signals, NULL, &(struct timespec){0}) > 0;
}

void supervise_forget_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    while (consume_pending_signal(&all))
        continue;
}

int supervise_open_children(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* picket can't tell a signal sent to it from one sent to its process group. The init can: it is in
 * that group too, and the kernel signals a group's newer members first. */
static bool was_for_group(const struct supervisor *supervisor, int number)
{
    sigset_t one;
    if (supervisor->session == SESSION_NEW)
        return supervisor_is_terminal_signal(number);
    return sigemptyset(&one) == 0 && sigaddset(&one, number) == 0 && consume_pending_signal(&one);
}

/* In the PID namespace, a process group that began outside it has the ID 0. */
static void forward_signal(const struct supervisor *supervisor, int number)
{
    pid_t group = getpgid(supervisor->command);
    if (!was_for_group(supervisor, number))
        kill(supervisor->command, number);
    else if (group > 1)
        kill(-group, number);
}

/* A process that has gone counts as stopped. */
static enum proc_state read_state(pid_t pid)
{
    AUTO_BUFFER struct buffer line = {0};
    struct error error;
    char path[64];
    text_format(path, sizeof path, "/proc/%d/stat", (int)pid);
    if (!file_read(path, 4096, &line, &error))
        return PROC_STOPPED;
    const char *name_end = strrchr(buffer_text(&line), ')');
    if (!name_end || !name_end[1] || strchr("TX", name_end[2]))
        return PROC_STOPPED;
    if (name_end[2] == 't')
        return tracer_holds(pid) ? PROC_RUNNING : PROC_STOPPED;
    return strchr("DZ", name_end[2]) ? PROC_BLOCKED : PROC_RUNNING;
}

/* Visits every process but the init and the judge, in order of PID. Returns false if any visit
 * does, or if /proc can't be read. */
static bool visit_processes(const struct broker *broker, proc_visitor *visit, void *context)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    bool all = true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &pid) && pid > 1 &&
            !judge_link_is_process(broker->judge, (pid_t)pid))
            all &= visit(context, (pid_t)pid, read_state((pid_t)pid));
    }
    closedir(folder);
    return all;
}

/* Takes one change in a child or a tracee, of the kinds in `options`. */
static bool take_change(int options, siginfo_t *change)
{
    change->si_pid = 0;
    return waitid(P_ALL, 0, change, options | WNOHANG) == 0 && change->si_pid != 0;
}

/* The kernel reports a continued process once, to its parent or its tracer, whichever asks first.
 * So the init asks only about its own child. */
static bool take_continuation(pid_t child, siginfo_t *change)
{
    change->si_pid = 0;
    return waitid(P_PID, (id_t)child, change, WCONTINUED | WNOHANG) == 0 && change->si_pid != 0;
}

/* For freezing. A tracee only gets its SIGSTOP once the init has passed that on. */
static bool each_process(const struct supervisor *supervisor, proc_visitor *visit, void *context)
{
    struct broker *broker = ((const struct init_supervisor *)supervisor)->broker;
    siginfo_t change;
    for (unsigned i = 0; i < MOST_WAITS_IN_A_ROW && take_change(WSTOPPED, &change); i++)
        if (change.si_code == CLD_TRAPPED)
            tracer_handle_stop(broker, change.si_pid, change.si_status);
    return visit_processes(broker, visit, context);
}

/* The link count of /proc/PID/task is 2 plus the number of threads. */
uint64_t supervise_threads_of(pid_t pid)
{
    struct stat tasks;
    char path[64];
    text_format(path, sizeof path, "/proc/%d/task", (int)pid);
    return stat(path, &tasks) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

static bool add_tasks(void *context, pid_t pid, enum proc_state state)
{
    (void)state;
    *(uint64_t *)context += supervise_threads_of(pid);
    return true;
}

/* Counts the threads of those processes, as a limit on processes does. */
static uint64_t count_tasks(const struct broker *broker)
{
    uint64_t count = 0;
    visit_processes(broker, add_tasks, &count);
    return count;
}

static void signal_many(const struct supervisor *supervisor, pid_t pid, int number)
{
    if (pid == -1 && number == SIGKILL)
        judge_link_dismiss(((const struct init_supervisor *)supervisor)->broker->judge);
    kill(pid, number);
}

bool supervise_tmp_is_full(void)
{
    struct statvfs tmp;
    return statvfs("/tmp", &tmp) == 0 && tmp.f_blocks && !tmp.f_bavail;
}

/* The command has already been reaped, so it is added to the count of tasks. */
static uint32_t limits_reached(const struct broker *broker, const struct launch_limits *limits)
{
    bool full = supervise_tmp_is_full();
    bool at_process_limit = limits->processes && count_tasks(broker) + 1 >= limits->processes;
    return (full ? LAUNCH_REACHED_TMP : 0) | (at_process_limit ? LAUNCH_REACHED_PROCESSES : 0);
}

/* Tells the tracer of a change. Returns the status that waitpid would give a parent, or -1 if a
 * parent would see nothing. */
static int status_of_change(struct broker *broker, const siginfo_t *change)
{
    switch (change->si_code) {
    case CLD_TRAPPED:
        return tracer_handle_stop(broker, change->si_pid, change->si_status)
                   ? W_STOPCODE(change->si_status & 0xff)
                   : -1;
    case CLD_STOPPED:
        return W_STOPCODE(change->si_status);
    case CLD_CONTINUED:
        return CONTINUED_STATUS;
    default:
        tracer_handle_exit(broker, change->si_pid);
        return change->si_code == CLD_EXITED
                   ? W_EXITCODE(change->si_status, 0)
                   : change->si_status | (change->si_code == CLD_DUMPED ? WCOREFLAG : 0);
    }
}

/* Returns false once the command has ended. */
static bool reap_children(struct init_supervisor *init, int children,
                          const struct launch_limits *limits)
{
    struct supervisor *supervisor = &init->shared;
    struct signalfd_siginfo info;
    siginfo_t change;
    if (read(children, &info, sizeof info) < 0)
        return true;
    for (unsigned i = 0; i < MOST_WAITS_IN_A_ROW; i++) {
        if (!take_change(WEXITED | WSTOPPED, &change) &&
            !take_continuation(supervisor->command, &change))
            return true;
        int status = status_of_change(init->broker, &change);
        if (status < 0 || change.si_pid != supervisor->command ||
            !supervisor_handle_status(supervisor, status))
            continue;
        launch_send(supervisor->channel, LAUNCH_EXITED, (uint32_t)status,
                    status ? limits_reached(init->broker, limits) : 0);
        return false;
    }
    broker_wake_main_thread();
    return true;
}

/* Either timeout may be -1, for none. */
static int sooner(int a, int b)
{
    return a < 0 || (b >= 0 && b < a) ? b : a;
}

/* Returns false once the host has closed the channel. */
static bool read_request(struct supervisor *supervisor, struct questions *questions)
{
    struct message message;
    struct error error;
    enum channel_status status = channel_receive(supervisor->channel, false, &message, &error);
    if (status != CHANNEL_MESSAGE)
        return status == CHANNEL_EMPTY;
    uint32_t value = cursor_u32(&message.body);
    if (message.type == LAUNCH_ANSWER)
        questions_answer(questions, value, cursor_u32(&message.body));
    else
        supervisor_handle_request(supervisor, message.type, value);
    return true;
}

static bool examine_leftover(void *leftovers, pid_t pid, enum proc_state state)
{
    (void)state;
    leftovers_examine(leftovers, pid);
    return true;
}

static void report_leftovers(const struct supervisor *supervisor, const struct sink *sink)
{
    if (kill(-1, 0) == 0)
        each_process(supervisor, examine_leftover, &(struct leftovers){.sink = sink});
}

bool supervise_command(const struct launch *launch, struct broker *broker, pid_t command,
                       int channel, int keeper, struct error *error)
{
    static const struct supervisor_ops ops = {each_process, signal_many, forward_signal,
                                              .send = launch_send, .refreeze_ms = 10};
    struct init_supervisor init = {{&ops, .session = launch->session, .command = command,
                                    .channel = channel,
                                    .terminal = launch->fds[LAUNCH_FD_TERMINAL]},
                                   broker};
    struct supervisor *supervisor = &init.shared;
    if (launch->session != SESSION_PER_COMMAND)
        supervisor_set_time_limit(supervisor, launch->limits.wall_seconds);
    AUTO_FD int children = supervise_open_children();
    if (children < 0)
        return fail_errno(error, "can't watch the command");
    struct pollfd waits[] = {{children, POLLIN},
                             {channel, POLLIN},
                             {launch->fds[LAUNCH_FD_BRIDGE], POLLIN},
                             {keeper, POLLIN}};
    for (;;) {
        int timeout = sooner(broker_tick(broker), supervisor_timeout_ms(supervisor));
        timeout = sooner(timeout, questions_tick(broker->questions));
        timeout = sooner(timeout, recording_tick(broker));
        if (poll(waits, COUNT_OF(waits), timeout) < 0 && errno != EINTR)
            return fail_errno(error, "can't watch the command");
        supervisor_tick(supervisor);
        if (waits[3].revents && !keeper_link_serve(launch, &waits[3].fd, error))
            return false;
        if (waits[0].revents && !reap_children(&init, children, &launch->limits)) {
            report_leftovers(supervisor, &launch->sink);
            break;
        }
        if (waits[1].revents && !read_request(supervisor, broker->questions))
            break;
        if (waits[2].revents && !socket_server_serve(waits[2].fd))
            waits[2].fd = -1;
    }
    /* Kill and reap what is left, so that the host has only the init to wait for. */
    signal_many(supervisor, -1, SIGKILL);
    while (waitpid(-1, NULL, 0) > 0)
        continue;
    gitlink_review(broker);
    recording_end(broker);
    return true;
}
