#include "launcher/init/command_exec.h"

#include "base/fd.h"
#include "launcher/init/exec/path_search.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/protocol/pre_exec.h"
#include <sys/resource.h>
#include <unistd.h>

bool command_exec_enter_cgroup(int cgroup, struct error *error)
{
    return cgroup < 0 || fd_write_all(cgroup, "0", 1) ||
           fail_errno(error, "can't put the command in its cgroup");
}

static bool set_limits(const struct launch_limits *limits, unsigned own_tasks, struct error *error)
{
    uint64_t tasks = limits->processes ? limits->processes + own_tasks : 0;
    return (pre_exec_limits(limits->open_files, limits->cpu_seconds, limits->file_size) &&
            pre_exec_limit(RLIMIT_NPROC, tasks, tasks) &&
            pre_exec_limit(RLIMIT_DATA, limits->memory, limits->memory)) ||
           fail_errno(error, "can't set the command's limits");
}

void command_exec(const struct command_start *command, int channel)
{
    struct error error;
    if (!set_limits(&command->limits, command->own_tasks, &error))
        host_channel_fail(channel, 1, &error);
    launch_send(channel, LAUNCH_STARTED, 0, 0);
    pre_exec_signals(command->ignored_signals, command->blocked_signals);
    environ = command->environment;
    path_search_exec(command->arguments);
    int status = pre_exec_explain_exec(command->arguments[0], &error);
    host_channel_fail(channel, status, &error);
}
