#include "launcher/darwin/proc_list.h"

#include "base/clock.h"
#include "launcher/darwin/host.h"
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define PATIENCE_MS 3000

#define EACH_MEMBER(list)                                                                          \
    for (const struct proc_entry *process_entry = (const void *)(list).data;                       \
         process_entry && (const char *)process_entry < (list).data + (list).size;                 \
         process_entry++)

/* False if there was none. */
static bool signal_listed(const struct proc_list *procs, int number)
{
    AUTO_BUFFER struct buffer list = {0};
    bool listed = host_processes(procs->tag, &list), has_command = false;
    EACH_MEMBER(list)
    {
        has_command |= process_entry->pid == procs->command;
        kill(process_entry->pid, number);
    }
    if (procs->command && !has_command)
        kill(procs->command, number);
    return !listed || list.size;
}

void proc_list_signal(const struct proc_list *procs, int number)
{
    signal_listed(procs, number);
}

void proc_list_kill(const struct proc_list *procs)
{
    for (uint64_t end = clock_ms() + PATIENCE_MS;
         signal_listed(procs, SIGKILL) && clock_ms() < end;)
        poll(NULL, 0, 1);
}

bool proc_list_stop(struct proc_list *procs)
{
    AUTO_BUFFER struct buffer list = {0};
    bool still = host_processes(procs->tag, &list) && list.size;
    EACH_MEMBER(list)
    {
        if (process_entry->stopped)
            continue;
        still = false;
        buffer_add(&procs->frozen, &process_entry->pid, sizeof process_entry->pid);
        if (!procs->frozen.failed)
            kill(process_entry->pid, SIGSTOP);
    }
    return still;
}

bool proc_list_freeze(struct proc_list *procs)
{
    for (uint64_t end = clock_ms() + PATIENCE_MS; clock_ms() < end; poll(NULL, 0, 1))
        if (proc_list_stop(procs))
            return true;
    return false;
}

void proc_list_thaw(struct proc_list *procs)
{
    const pid_t *pids = (const void *)procs->frozen.data;
    for (size_t i = procs->frozen.size / sizeof *pids; i-- > 0;)
        kill(pids[i], SIGCONT);
    buffer_free(&procs->frozen);
    procs->frozen = (struct buffer){0};
}

bool proc_list_in_group(const struct proc_list *procs, pid_t group)
{
    AUTO_BUFFER struct buffer list = {0};
    if (!host_processes(procs->tag, &list))
        return false;
    EACH_MEMBER(list)
    if (getpgid(process_entry->pid) == group)
        return true;
    return false;
}
