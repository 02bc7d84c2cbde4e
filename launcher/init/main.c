/* The sandbox's PID 1. bubblewrap starts it with every signal blocked, no environment, and the
 * control channel's descriptor as its argument. When it exits, the kernel kills the rest.
 * launcher/init/protocol/launch.h describes the start-up sequence. */
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/init/broker/questions.h"
#include "launcher/init/broker/recording.h"
#include "launcher/init/close_fds.h"
#include "launcher/init/command_exec.h"
#include "launcher/init/command_id.h"
#include "launcher/init/gateway_shim.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/keeper_link.h"
#include "launcher/init/lockdown.h"
#include "launcher/init/mask_keeper.h"
#include "launcher/init/protocol/ssh_helper.h"
#include "launcher/init/protocol/variables.h"
#include "launcher/init/spawner.h"
#include "launcher/init/supervise.h"
#include "netns/channel.h"
#include "netns/socket_server.h"
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

struct init {
    int channel;
    int keeper; /* the channel to the mask keeper, or -1 */
    int null;   /* what bubblewrap gave as standard input */
    struct buffer encoded;
    struct launch launch;
    struct lockdown *lockdown;
};

static bool receive_launch(struct init *init, struct error *error)
{
    struct launch *launch = &init->launch;
    struct message message;
    if (channel_receive(init->channel, true, &message, error) != CHANNEL_MESSAGE)
        return false;
    size_t taken = 0, wanted = 0;
    for (size_t i = 0; i < LAUNCH_FD_COUNT; i++) {
        bool present = cursor_u8(&message.body);
        wanted += present;
        launch->fds[i] = present && taken < message.fd_count ? message.fds[taken++] : -1;
    }
    if (message.type != LAUNCH_BEGIN || taken != wanted)
        return fail(error, "the sandbox's init didn't get its descriptors");
    if (!file_read_fd(launch->fds[LAUNCH_FD_SPEC], BUFFER_DEFAULT_LIMIT, &init->encoded, error))
        return false;
    struct cursor in = cursor_over(init->encoded.data, init->encoded.size);
    return launch_decode(launch, &in) || fail(error, "the sandbox's init can't read its plan");
}

/* This also closes the init's copy of bubblewrap's standard error. The host takes end-of-file on
 * that pipe to mean that bubblewrap has exited. */
static bool install_streams(struct init *init, struct error *error)
{
    init->null = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int *stream = &init->launch.fds[LAUNCH_FD_INPUT + fd];
        if (init->null < 0 || dup2(*stream, fd) != fd)
            return fail_errno(error, "can't pass the standard streams to the command");
        fd_close(stream);
    }
    return true;
}

static bool enter_session(const struct launch *launch, struct error *error)
{
    int terminal = launch->fds[LAUNCH_FD_TERMINAL];
    if (launch->session != SESSION_NEW && launch->session != SESSION_PER_COMMAND)
        return true;
    return (setsid() >= 0 && (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) == 0)) ||
           fail_errno(error, "can't start a new session");
}

static bool join_network(struct launch *launch, struct error *error)
{
    AUTO_STRVEC struct strvec variables = {0};
    int bridge = launch->fds[LAUNCH_FD_BRIDGE];
    if (bridge >= 0 && !socket_server_set_up(bridge, &variables, error))
        return false;
    strvec_add_all(&launch->variables, (const char *const *)variables.items);
    variables_apply_all(&launch->environment, &launch->variables);
    variables_apply_all(&launch->environment, &launch->overrides);
    return !launch->environment.failed || fail_memory(error);
}

static bool init_prepare(struct init *init, struct error *error)
{
    struct launch *launch = &init->launch;
    if (!receive_launch(init, error) || !close_fds_for_init(launch, init->channel, error))
        return false;
    /* The host sets the network up while the lockdown makes its mounts. */
    int bridge = launch->fds[LAUNCH_FD_BRIDGE];
    if ((bridge >= 0 && !socket_server_begin(bridge, error)) || !install_streams(init, error) ||
        !enter_session(launch, error) || !gateway_shim_listen(launch, error))
        return false;
    if (chdir(launch->directory) != 0)
        return fail_errno(error, "can't enter the working directory, %s, in the sandbox",
                          launch->directory);
    host_channel_attach(&launch->sink, &init->channel);
    if (launch->session == SESSION_PER_COMMAND)
        host_channel_name_commands(&launch->sink);
    init->lockdown = lockdown_prepare(&launch->lockdown, &launch->sink, error);
    if (!init->lockdown || !join_network(launch, error))
        return false;
    if (launch->session == SESSION_PER_COMMAND)
        recording_split(lockdown_broker(init->lockdown), command_id_of);
    if (launch->sink.asks &&
        !questions_start(lockdown_broker(init->lockdown), init->channel, error))
        return false;
    if (lockdown_keeps_masks(init->lockdown) &&
        !keeper_link_open(launch, init->channel, &init->keeper, error))
        return false;
    fd_close(&launch->fds[LAUNCH_FD_SPEC]);
    return true;
}

/* Closes the init's copies, so that the other end of a pipe sees the command close it. */
static void release_streams(struct init *init)
{
    struct launch *launch = &init->launch;
    dup2(init->null, STDIN_FILENO);
    dup2(init->null, STDOUT_FILENO);
    fd_close(&init->null);
    fd_close(&launch->fds[LAUNCH_FD_CGROUP]);
    for (size_t i = 0; i < launch->inherited_count; i++)
        if (launch->inherited[i].for_command)
            fd_close(&launch->inherited[i].fd);
}

static bool enter_groups(const struct launch *launch, struct error *error)
{
    if (!command_exec_enter_cgroup(launch->fds[LAUNCH_FD_CGROUP], error))
        return false;
    if (launch->session != SESSION_SHARED && setpgid(0, 0) != 0)
        return fail_errno(error, "can't give the command a process group");
    /* If this fails, the command stops when it first uses the terminal, and is given it then. */
    if (launch->foreground)
        tcsetpgrp(launch->fds[LAUNCH_FD_TERMINAL], getpid());
    /* The broker must be able to read the arguments of the coming exec from this process. */
    return prctl(PR_SET_DUMPABLE, 1) == 0 || fail_errno(error, "can't prepare the command");
}

static unsigned count_own_tasks(const struct launch *launch, const struct lockdown *lockdown)
{
    bool counts_keeper =
        launch->limits.processes && lockdown_keeps_masks(lockdown) && keeper_link_counts_as_task();
    return (unsigned)lockdown_tasks(lockdown) + counts_keeper;
}

/* The init's child, from the fork to the exec. It joins the cgroup and the process group, enters
 * the lockdown, sets the limits and executes the command. A failure is reported on `channel`. */
static _Noreturn void command_exec_in_sandbox(const struct launch *launch,
                                              struct lockdown *lockdown, int channel)
{
    struct error error;
    const struct command_start command = {
        launch->arguments.items,           launch->environment.items, launch->limits,
        count_own_tasks(launch, lockdown), launch->ignored_signals,   launch->blocked_signals};
    if (!enter_groups(launch, &error) || !lockdown_enter(lockdown, &error) ||
        !close_fds_for_command(launch, channel, &error))
        host_channel_fail(channel, 1, &error);
    command_exec(&command, channel);
}

static bool init_run(struct init *init, struct error *error)
{
    struct pollfd host = {.fd = init->channel, .events = POLLRDHUP};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || poll(&host, 1, 0) != 0)
        return fail(error, "the sandbox was given up before the command started");
    supervise_forget_signals();
    pid_t command = fork();
    if (command < 0)
        return fail_errno(error, "can't start the command");
    if (command == 0 && init->launch.session == SESSION_PER_COMMAND)
        spawner_main(&init->launch, init->lockdown, count_own_tasks(&init->launch, init->lockdown),
                     init->channel);
    if (command == 0)
        command_exec_in_sandbox(&init->launch, init->lockdown, init->channel);
    if (!lockdown_serve(init->lockdown, init->channel, error))
        return false;
    release_streams(init);
    return supervise_command(&init->launch, lockdown_broker(init->lockdown), command, init->channel,
                             init->keeper, error);
}

int main(int argc, char **argv)
{
    uint64_t channel;
    sigset_t all;
    if (argc == 1 && text_equal(argv[0], LAUNCH_KEEPER_NAME)) {
        prctl(PR_SET_NAME, LAUNCH_KEEPER_NAME);
        mask_keeper_main();
    }
    if (getpid() != 1)
        return ssh_helper_main(argc, argv);
    if (argc != 2 || !text_number(argv[1], strlen(argv[1]), INT_MAX, &channel))
        return 2;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* The name must not match `pkill picket`, because a signal that reaches both picket and the
     * init is assumed to have reached the command too. */
    prctl(PR_SET_NAME, "sandbox-init");
    struct init init = {.channel = (int)channel, .keeper = -1};
    struct error error;
    if (!init_prepare(&init, &error) || !init_run(&init, &error))
        host_channel_fail(init.channel, 1, &error);
    _exit(0);
}
