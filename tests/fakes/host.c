/* launcher/darwin/host.h on Linux. The test puts its programs in /tmp, which is its own. */
#include "launcher/darwin/host.h"

#include "base/file.h"
#include "base/text.h"
#include <dirent.h>
#include <string.h>

const char host_sandbox_exec[] = "/tmp/fake-macos/sandbox-exec";
const char host_log[] = "/tmp/fake-macos/log";

bool host_folder(enum host_folder which, char out[PATH_MAX])
{
    return realpath(which == HOST_CACHE ? "/tmp/fake-macos/C" : "/tmp/fake-macos/T", out);
}

static bool read_entry(const char *pid, const char *name, struct buffer *out)
{
    char path[PATH_MAX];
    struct error error;
    text_format(path, sizeof path, "/proc/%s/%s", pid, name);
    return file_read(path, BUFFER_DEFAULT_LIMIT, out, &error) && out->size;
}

/* The fake sandbox-exec leaves the tag in the environment. */
bool host_processes(const char *tag, struct buffer *procs)
{
    char mark[128];
    text_format(mark, sizeof mark, "FAKE_SANDBOX_TAG=%s", tag);
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        AUTO_BUFFER struct buffer environment = {0};
        AUTO_BUFFER struct buffer status = {0};
        uint64_t pid;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &pid) &&
            read_entry(entry->d_name, "environ", &environment) &&
            memmem(environment.data, environment.size, mark, strlen(mark)) &&
            read_entry(entry->d_name, "status", &status))
            buffer_add(procs,
                       &(struct proc_entry){(pid_t)pid, strstr(status.data, "State:\tT") != NULL},
                       sizeof(struct proc_entry));
    }
    closedir(processes);
    return !procs->failed;
}
