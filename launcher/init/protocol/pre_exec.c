#include "launcher/init/protocol/pre_exec.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

bool pre_exec_limit(uint8_t resource, uint64_t soft, uint64_t hard)
{
    struct rlimit limit;
    if (!soft)
        return true;
    if (getrlimit(resource, &limit) != 0)
        return false;
    if (hard < limit.rlim_max)
        limit.rlim_max = hard;
    if (soft < limit.rlim_cur)
        limit.rlim_cur = soft;
    return setrlimit(resource, &limit) == 0;
}

/* SIGXCPU comes a second before SIGKILL, and so tells the host which limit it was. */
bool pre_exec_limits(uint64_t open_files, uint64_t cpu_seconds, uint64_t file_size)
{
    return pre_exec_limit(RLIMIT_NOFILE, open_files, RLIM_INFINITY) &&
           pre_exec_limit(RLIMIT_CPU, cpu_seconds, cpu_seconds + 1) &&
           pre_exec_limit(RLIMIT_FSIZE, file_size, file_size);
}

void pre_exec_signals(uint64_t ignored_signals, uint64_t blocked_signals)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (int number = 1; number < NSIG && number <= 64; number++) {
        if (ignored_signals >> (number - 1) & 1)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        if (blocked_signals >> (number - 1) & 1)
            sigaddset(&blocked, number);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

int pre_exec_explain_exec(const char *name, struct error *error)
{
    if (errno != ENOENT && errno != ENOTDIR) {
        error_set_errno(error, "can't run %s", name);
        return 126;
    }
    if (strchr(name, '/') && access(name, F_OK) == 0)
        error_set(error, "can't run %s: its interpreter was not found", name);
    else if (strchr(name, ' '))
        error_set(error, "command not found: %s; to run a shell command, use -c", name);
    else
        error_set(error, "command not found: %s", name);
    return 127;
}
