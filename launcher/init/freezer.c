#include "launcher/init/freezer.h"

#include "launcher/init/proc_list.h"
#include <signal.h>
#include <string.h>
#include <time.h>

#define MOST_ROUNDS 2000
#define PAUSE_NS 1000000

static bool holds(const struct freezer *freezer, pid_t pid)
{
    for (size_t at = 0; at < freezer->pids.size; at += sizeof pid)
        if (memcmp(freezer->pids.data + at, &pid, sizeof pid) == 0)
            return true;
    return false;
}

/* Whether the process was out of action already. One in an uninterruptible wait, such as a parent
 * in vfork, stops as it leaves it. */
static bool stop_one(void *context, pid_t pid)
{
    struct freezer *freezer = context;
    char state = proc_list_state(pid);
    bool held = holds(freezer, pid);
    if (strchr("TtX", state) || (held && strchr("DZ", state)))
        return true;
    if (!held)
        buffer_add(&freezer->pids, &pid, sizeof pid);
    kill(pid, SIGSTOP);
    return false;
}

/* Parents stop first and go on last, so that a shell inside doesn't see its job stop. */
bool freezer_stop(struct freezer *freezer)
{
    for (int round = 0; round < MOST_ROUNDS && !freezer->pids.failed; round++) {
        if (proc_list_each(stop_one, freezer))
            return true;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    return false;
}

void freezer_keep(struct freezer *freezer)
{
    proc_list_each(stop_one, freezer);
}

void freezer_release(struct freezer *freezer)
{
    pid_t pid;
    for (size_t at = freezer->pids.size; at >= sizeof pid; at -= sizeof pid) {
        memcpy(&pid, freezer->pids.data + at - sizeof pid, sizeof pid);
        kill(pid, SIGCONT);
    }
    buffer_free(&freezer->pids);
    freezer->pids = (struct buffer){0};
}
