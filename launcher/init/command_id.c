#include "launcher/init/command_id.h"

#include "base/fd.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* No chain of parents is longer than the kernel's PID_MAX_LIMIT. */
#define MOST_ANCESTORS (4 << 20)

/* The line starts "PID (NAME) STATE PARENT ", and only NAME can hold a parenthesis. */
static pid_t parent_of(pid_t pid)
{
    char path[32], line[128];
    uint64_t parent;
    text_format(path, sizeof path, "/proc/%d/stat", (int)pid);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, line, sizeof line - 1);
    if (size < 0)
        return errno == ENOENT || errno == ESRCH ? 0 : -1;
    line[size] = '\0';
    const char *name_end = strrchr(line, ')');
    if (!name_end || strlen(name_end) < strlen(") S "))
        return -1;
    const char *number = name_end + strlen(") S ");
    return text_number(number, strcspn(number, " "), INT_MAX, &parent) ? (pid_t)parent : -1;
}

/* The spawner is a child of the init, so the answer is two steps below PID 1. */
pid_t command_id_of(pid_t pid)
{
    pid_t below = 0;
    for (int step = 0; step < MOST_ANCESTORS; step++) {
        pid_t parent = parent_of(pid);
        if (parent <= 1)
            return parent == 1 ? below : parent;
        below = pid;
        pid = parent;
    }
    return -1;
}

bool command_id_visit_all(command_process_visitor *visit, void *context)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    bool all = true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t pid;
        if (!text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &pid))
            continue;
        pid_t id = command_id_of((pid_t)pid);
        all &= id >= 0;
        if (id > 0)
            visit(context, (pid_t)pid, id);
    }
    closedir(folder);
    return all;
}
