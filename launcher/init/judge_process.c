#include "launcher/init/judge_process.h"

#include "base/fd.h"
#include "launcher/init/close_fds.h"
#include "launcher/init/exec/judge.h"
#include "launcher/init/host_channel.h"
#include "launcher/init/own_filter.h"
#include "netns/channel.h"
#include <sys/prctl.h>
#include <unistd.h>

static bool run_judge(struct cursor *encoded, struct landlock_rules *landlock, int channel,
                      struct error *error)
{
    struct command_context rules;
    prctl(PR_SET_NAME, JUDGE_NAME);
    /* The init may share its process group with the command, whose `kill 0` is not meant for us. */
    if (setpgid(0, 0) != 0)
        return fail_errno(error, "the command judge can't have a process group");
    if (!judge_read_rules(&rules, encoded, error))
        return false;
    bool reads_files = ssh_rules_in_force(rules.ssh);
    if (reads_files && !landlock_rules_enter_read_only(landlock, error))
        return false;
    if (!close_fds_except(channel, error) ||
        !own_filter_enter(reads_files ? OWN_SSH_JUDGE : OWN_JUDGE, channel, error))
        return false;
    return judge_serve(&rules, channel, error);
}

struct judge_link *judge_process_start(struct cursor rules, struct landlock_rules *landlock,
                                       const struct sink *sink, struct error *error)
{
    int ends[2];
    if (!channel_open(ends, error))
        return NULL;
    pid_t judge = fork();
    if (judge == 0) {
        if (!run_judge(&rules, landlock, ends[1], error))
            host_channel_fail(ends[1], 1, error);
        _exit(0);
    }
    if (judge < 0)
        error_set_errno(error, "can't start the process that checks commands");
    struct judge_link *link = judge < 0 ? NULL : judge_link_new(judge, ends[0], sink, error);
    fd_close(&ends[1]);
    if (!link)
        fd_close(&ends[0]);
    return link;
}
