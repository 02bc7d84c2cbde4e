#include "launcher/init/lockdown.h"

#include "base/fd.h"
#include "base/linux/capabilities.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/filter.h"
#include "launcher/init/broker/recording.h"
#include "launcher/init/exec/exec_check.h"
#include "launcher/init/judge_process.h"
#include "launcher/init/landlock_rules.h"
#include "launcher/init/late_mounts.h"
#include "launcher/init/own_filter.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "netns/channel.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

struct lockdown {
    struct broker broker;
    struct fs_rules *rules;
    struct landlock_rules landlock;
    const struct cursor *command_rules; /* the end of the plan, which the judge decodes */
    int listener_channel[2];            /* carries the listener from the child to the init */
};

static bool add_landlock_rules(const struct lockdown *lockdown, struct cursor *steps,
                               struct error *error)
{
    for (enum lockdown_step step; (step = cursor_u8(steps)) != STEP_END;) {
        const char *path = cursor_string(steps);
        int root = step == STEP_LET_BROKER ? lockdown->broker.host_root : AT_FDCWD;
        if (path && step >= STEP_LET_WRITE &&
            !landlock_rules_add(&lockdown->landlock, step, root, path, error))
            return false;
    }
    return !steps->failed || fail(error, "the sandbox's plan arrived damaged");
}

/* Not being dumpable keeps the command out of the init's memory and descriptors. */
static bool drop_privileges(struct error *error)
{
    return (capabilities_drop(0) && prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0) ||
           fail_errno(error, "can't drop the sandbox's privileges");
}

static bool start_judge(struct lockdown *lockdown, struct error *error)
{
    struct broker *broker = &lockdown->broker;
    if (!(broker->flags & LOCKDOWN_TRAPS_EXEC))
        return true;
    broker->judge =
        judge_process_start(*lockdown->command_rules, &lockdown->landlock, broker->sink, error);
    broker->exec = broker->judge ? exec_checker_new(broker->judge, broker->sink, error) : NULL;
    return broker->exec != NULL;
}

static bool prepare_lockdown(struct lockdown *lockdown, struct cursor *encoded, struct error *error)
{
    lockdown->broker.flags = cursor_u32(encoded);
    unsigned abi = cursor_u8(encoded);
    lockdown->broker.host_root = (int)cursor_u32(encoded);
    lockdown->broker.snapshot = (int)cursor_u32(encoded);
    lockdown->broker.rules = lockdown->rules = fs_rules_decode(encoded, error);
    if (!lockdown->rules || (lockdown->broker.flags & LOCKDOWN_KEEPS_HISTORY &&
                             !recording_start(&lockdown->broker, encoded, error)))
        return false;
    if (lockdown->broker.host_root >= 0 && !fd_close_on_exec(lockdown->broker.host_root, true))
        return fail_errno(error, "the sandbox did not get its descriptor of the host's root");
    if (lockdown->broker.snapshot >= 0 && !fd_close_on_exec(lockdown->broker.snapshot, true))
        return fail_errno(error, "the sandbox did not get its copy of the policy");
    /* Mounts come first, so that Landlock's rules apply to what the command will see. */
    return late_mounts_make(*encoded, error) && drop_privileges(error) &&
           landlock_rules_open(&lockdown->landlock, abi, lockdown->broker.flags, error) &&
           add_landlock_rules(lockdown, encoded, error) &&
           landlock_rules_enter(&lockdown->landlock.broker, error) &&
           channel_open(lockdown->listener_channel, error);
}

struct lockdown *lockdown_prepare(struct cursor *encoded, const struct sink *sink,
                                  struct error *error)
{
    struct lockdown *lockdown = allocate(sizeof *lockdown, error);
    if (!lockdown)
        return NULL;
    broker_init(&lockdown->broker, sink);
    lockdown->command_rules = encoded;
    if (prepare_lockdown(lockdown, encoded, error))
        return lockdown;
    fs_rules_free(lockdown->rules);
    free(lockdown);
    return NULL;
}

bool lockdown_keeps_masks(const struct lockdown *lockdown)
{
    return lockdown->broker.flags & LOCKDOWN_KEEPS_MASKS;
}

unsigned lockdown_tasks(const struct lockdown *lockdown)
{
    return lockdown->broker.flags & LOCKDOWN_TRAPS_EXEC ? 3 : 2;
}

struct broker *lockdown_broker(struct lockdown *lockdown)
{
    return &lockdown->broker;
}

bool lockdown_enter(struct lockdown *lockdown, struct error *error)
{
    AUTO_FD int listener = -1;
    fd_close(&lockdown->broker.host_root);
    return landlock_rules_enter(&lockdown->landlock.command, error) &&
           filter_enter(lockdown->broker.flags, &listener, error) &&
           (listener < 0 ||
            channel_send(lockdown->listener_channel[1], 0, NULL, 0, &listener, 1, error));
}

bool lockdown_serve(struct lockdown *lockdown, int channel, struct error *error)
{
    AUTO_FD int listener_channel = fd_take(&lockdown->listener_channel[0]);
    struct message message;
    fd_close(&lockdown->listener_channel[1]);
    /* These take about as long as the child does to enter its own filter. */
    if (!start_judge(lockdown, error) || !own_filter_enter(OWN_INIT, channel, error))
        return false;
    fd_close(&lockdown->landlock.command);
    if (!(lockdown->broker.flags & LOCKDOWN_LISTENS))
        return true;
    enum channel_status status = channel_receive(listener_channel, true, &message, error);
    /* If the child failed before sending the listener, it has reported the cause itself. */
    if (status != CHANNEL_MESSAGE)
        return status == CHANNEL_CLOSED;
    if (message.fd_count != 1)
        return fail(error, "the sandbox's init has no descriptor left for the write broker");
    lockdown->broker.listener = message.fds[0];
    return broker_start(&lockdown->broker, error);
}
