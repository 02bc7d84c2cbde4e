#include "launcher/darwin/child.h"

#include "base/fd.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_fork(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    for (int number = 1; pid == 0 && number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return pid;
}

static bool is_kept(int fd, const int *kept, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (kept[i] == fd)
            return true;
    return fd <= STDERR_FILENO;
}

bool child_close_others(const int *kept, size_t count)
{
    DIR *listing = opendir("/dev/fd");
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t fd;
        if (text_number(entry->d_name, strlen(entry->d_name), INT_MAX, &fd) &&
            (int)fd != dirfd(listing) && !is_kept((int)fd, kept, count))
            close((int)fd);
    }
    return closedir(listing) == 0;
}

int child_reap(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static _Noreturn void become_tool(const char *const *arguments, int output)
{
    sigset_t none;
    sigemptyset(&none);
    if (setpgid(0, 0) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0 && dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) >= 0 &&
        child_close_others(NULL, 0) && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(arguments[0], (char *const *)arguments, (char *[]){NULL});
    _exit(127);
}

bool tool_start(struct system_tool *tool, const char *const *arguments, struct error *error)
{
    int ends[2];
    if (access(arguments[0], X_OK) != 0 || !fd_pipe(ends))
        return fail_errno(error, "can't run %s", arguments[0]);
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    pid_t pid = child_fork();
    if (pid == 0)
        become_tool(arguments, theirs);
    if (pid < 0)
        return fail_errno(error, "can't run %s", arguments[0]);
    *tool = (struct system_tool){pid, fd_take(&ours)};
    return true;
}

void tool_end(struct system_tool *tool)
{
    if (tool->pid <= 0)
        return;
    kill(tool->pid, SIGKILL);
    child_reap(tool->pid);
    fd_close(&tool->output);
    tool->pid = 0;
}
