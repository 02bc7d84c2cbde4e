#include "launcher/darwin/proc_list.h"

#include "base/clock.h"
#include "launcher/darwin/host.h"
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define KILL_TIMEOUT_MS 3000

bool proc_list_visit(const struct supervisor *supervisor, proc_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer list = {0};
    bool all = host_processes(supervisor->tag, &list) && list.size;
    const struct proc_entry *entries = (const void *)list.data;
    for (size_t i = 0; i < list.size / sizeof *entries; i++)
        all &= visit(context, entries[i].pid, entries[i].stopped ? PROC_STOPPED : PROC_RUNNING);
    return all;
}

/* Returns false if the list is known to be empty. */
static bool signal_listed(const char *tag, pid_t command, int number)
{
    AUTO_BUFFER struct buffer list = {0};
    bool listed = host_processes(tag, &list), has_command = false;
    const struct proc_entry *entries = (const void *)list.data;
    for (size_t i = 0; i < list.size / sizeof *entries; i++) {
        has_command |= entries[i].pid == command;
        kill(entries[i].pid, number);
    }
    if (command && !has_command)
        kill(command, number);
    return !listed || list.size;
}

void proc_list_signal(const struct supervisor *supervisor, pid_t pid, int number)
{
    (void)pid;
    signal_listed(supervisor->tag, supervisor->command, number);
}

bool proc_list_has_group(const struct supervisor *supervisor, pid_t group)
{
    AUTO_BUFFER struct buffer list = {0};
    if (group == getpgrp() || !host_processes(supervisor->tag, &list))
        return false;
    const struct proc_entry *entries = (const void *)list.data;
    for (size_t i = 0; i < list.size / sizeof *entries; i++)
        if (getpgid(entries[i].pid) == group)
            return true;
    return false;
}

void proc_list_kill(const char *tag, pid_t command)
{
    for (uint64_t end = clock_ms() + KILL_TIMEOUT_MS;
         signal_listed(tag, command, SIGKILL) && clock_ms() < end;)
        poll(NULL, 0, 1);
}
