#include "cli/agents/installed_version.h"

#include "base/ascii.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 20000

bool installed_version_find(const struct context *context, const char *name, char path[PATH_MAX])
{
    const char *rest = context_variable(context, "PATH");
    struct stat status;
    while (path_list_next_absolute(&rest, name, path))
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return true;
    path[0] = '\0';
    return false;
}

/* Some agents make their folders before they print anything, so those are moved to the sandbox's
 * temporary folder. */
static const char script[] = "t=${TMPDIR:-/tmp}; \"$0\" --version || "
                             "HOME=$t XDG_DATA_HOME=$t XDG_STATE_HOME=$t XDG_CACHE_HOME=$t "
                             "XDG_CONFIG_HOME=$t \"$0\" --version";

static bool spawn_sandboxed(const struct context *context, const char *program, int output,
                            pid_t *pid)
{
    const char *const words[] = {context->program, "--quiet", "--settings", "/dev/null", "--",
                                 "/bin/sh",        "-c",      script,       program,     NULL};
    struct spawn_steps spawn;
    spawn_begin(&spawn);
    spawn_open_null(&spawn, STDIN_FILENO, O_RDONLY);
    spawn_open_null(&spawn, STDERR_FILENO, O_WRONLY);
    spawn_dup(&spawn, output, STDOUT_FILENO);
    return spawn_finish(&spawn, words[0], (char *const *)words, (char *const *)context->environment,
                        pid);
}

/* Reads until the end, the deadline, or a full buffer. Returns whether it was the end. */
static bool read_output(int fd, char *text, size_t size)
{
    uint64_t deadline = clock_ms() + PATIENCE_MS;
    size_t used = 0;
    for (uint64_t now; used + 1 < size && (now = clock_ms()) < deadline;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(deadline - now)) <= 0)
            continue;
        ssize_t count = read(fd, text + used, size - used - 1);
        if (count <= 0)
            return count == 0;
        used += (size_t)count;
        text[used] = '\0';
    }
    return false;
}

static void find_number(const char *text, char version[VERSION_SIZE])
{
    for (size_t length; *(text += strcspn(text, DIGITS)); text += length) {
        length = strspn(text, DIGITS ".");
        if (text[strspn(text, DIGITS)] == '.' && text[length - 1] != '.' && length < VERSION_SIZE) {
            text_format(version, VERSION_SIZE, "%.*s", (int)length, text);
            return;
        }
    }
}

void installed_version_ask(const struct context *context, const char *program,
                           char version[VERSION_SIZE])
{
    char text[4096] = "";
    int pair[2];
    pid_t pid;
    version[0] = '\0';
    if (!fd_pipe(pair))
        return;
    bool started = spawn_sandboxed(context, program, pair[1], &pid);
    fd_close(&pair[1]);
    if (started && !read_output(pair[0], text, sizeof text))
        (void)kill(pid, SIGKILL);
    fd_close(&pair[0]);
    while (started && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    find_number(text, version);
}

int installed_version_compare(const char *a, const char *b, int parts)
{
    for (; parts > 0; parts--) {
        char *a_end, *b_end;
        unsigned long first = strtoul(a, &a_end, 10), second = strtoul(b, &b_end, 10);
        if (first != second)
            return first < second ? -1 : 1;
        a = a_end + (*a_end == '.');
        b = b_end + (*b_end == '.');
    }
    return 0;
}
