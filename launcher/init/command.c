#include "launcher/init/command.h"

#include "base/fd.h"
#include "launcher/init/close_fds.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/protocol/pre_exec.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The init and its broker thread count against RLIMIT_NPROC too. */
#define INIT_TASKS 2

static bool enter_groups(const struct launch *launch, struct error *error)
{
    int cgroup = launch->fds[LAUNCH_FD_CGROUP];
    if (cgroup >= 0 && !fd_write_all(cgroup, "0", 1))
        return fail_errno(error, "can't put the command in its cgroup");
    if (launch->session != SESSION_SHARED && setpgid(0, 0) != 0)
        return fail_errno(error, "can't give the command a process group");
    /* If this fails, the command stops when it first uses the terminal, and is given it then. */
    if (launch->foreground)
        tcsetpgrp(launch->fds[LAUNCH_FD_TERMINAL], getpid());
    /* The broker must be able to read the arguments of the coming exec from this process. */
    return prctl(PR_SET_DUMPABLE, 1) == 0 || fail_errno(error, "can't prepare the command");
}

static bool set_limits(const struct launch_limits *limits, struct error *error)
{
    uint64_t tasks = limits->processes ? limits->processes + INIT_TASKS : 0;
    return (pre_exec_limits(limits->open_files, limits->cpu_seconds, limits->file_size) &&
            pre_exec_limit(RLIMIT_NPROC, tasks, tasks) &&
            pre_exec_limit(RLIMIT_DATA, limits->memory, limits->memory)) ||
           fail_errno(error, "can't set the command's limits");
}

void command_exec_in_sandbox(const struct launch *launch, struct lockdown *lockdown, int channel)
{
    struct error error;
    if (!enter_groups(launch, &error) || !lockdown_enter(lockdown, &error) ||
        !close_fds_for_command(launch, channel, &error) || !set_limits(&launch->limits, &error))
        host_channel_fail(channel, 1, &error);
    launch_send(channel, LAUNCH_STARTED, 0, 0);
    pre_exec_signals(launch->ignored_signals, launch->blocked_signals);
    environ = launch->environment.items;
    execvp(launch->arguments.items[0], launch->arguments.items);
    int status = pre_exec_explain_exec(launch->arguments.items[0], &error);
    host_channel_fail(channel, status, &error);
}
