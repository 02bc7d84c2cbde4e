#include "launcher/init/proc_list.h"

#include "base/file.h"
#include "base/text.h"
#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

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
    if (!name_end || !name_end[1] || strchr("TtX", name_end[2]))
        return PROC_STOPPED;
    return strchr("DZ", name_end[2]) ? PROC_BLOCKED : PROC_RUNNING;
}

bool proc_list_each(proc_visitor *visit, void *context)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    bool all = true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &pid) && pid > 1)
            all &= visit(context, (pid_t)pid, read_state((pid_t)pid));
    }
    closedir(folder);
    return all;
}

/* The link count of /proc/PID/task is 2 plus the number of threads. */
static bool add_tasks(void *context, pid_t pid, enum proc_state state)
{
    struct stat tasks;
    char path[64];
    (void)state;
    text_format(path, sizeof path, "/proc/%d/task", (int)pid);
    if (stat(path, &tasks) == 0 && tasks.st_nlink > 2)
        *(uint64_t *)context += tasks.st_nlink - 2;
    return true;
}

uint64_t proc_list_count_tasks(void)
{
    uint64_t count = 0;
    proc_list_each(add_tasks, &count);
    return count;
}
