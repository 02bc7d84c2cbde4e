#include "launcher/init/exec/process_name.h"

#include "base/fd.h"
#include "base/text.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define STATUS_HEAD_SIZE 256

static bool read_proc_file(pid_t pid, const char *name, char *out, size_t size)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/%s", pid, name);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, out, size - 1);
    out[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

pid_t process_of_thread(pid_t thread)
{
    static const char key[] = "\nTgid:";
    char status[STATUS_HEAD_SIZE];
    const char *line =
        read_proc_file(thread, "status", status, sizeof status) ? strstr(status, key) : NULL;
    return line ? (pid_t)strtol(line + strlen(key), NULL, 10) : 0;
}

const char *process_name(pid_t thread, char out[PROCESS_NAME_SIZE])
{
    if (!read_proc_file(process_of_thread(thread), "comm", out, PROCESS_NAME_SIZE))
        return NULL;
    out[strcspn(out, "\n")] = '\0';
    return *out ? out : NULL;
}
