/* The command's process, from the supervisor's fork to the exec of sandbox-exec, which applies the
 * profile and then executes the command. */
#include "launcher/darwin/supervise.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/host.h"
#include "launcher/init/protocol/pre_exec.h"
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool enter_group_and_folder(const struct supervise_options *options, struct error *error)
{
    const struct sandbox_process *process = &options->sandbox->process;
    const char *folder = options->sandbox->directory;
    if (process->session != SESSION_SHARED && setpgid(0, 0) != 0)
        return fail_errno(error, "can't give the command a process group");
    /* If this fails, the command stops when it first uses the terminal, and is given it then. */
    if (process->foreground)
        tcsetpgrp(process->terminal, getpid());
    return chdir(folder) == 0 || fail_errno(error, "can't enter the working directory, %s", folder);
}

/* The streams are duplicated first, because one may have the number that another needs. */
static bool arrange_descriptors(const struct sandbox_options *options, int channel,
                                struct error *error)
{
    AUTO_BUFFER struct buffer kept = {0};
    int copies[COUNT_OF(options->process.streams)];
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        copies[i] = fcntl(options->process.streams[i], F_DUPFD, STDERR_FILENO + 1);
    for (int fd = 0; ok && fd < (int)COUNT_OF(copies); fd++)
        ok = dup2(copies[fd], fd) == fd;
    for (size_t i = 0; ok && i < options->passed_count; i++) {
        ok = fd_close_on_exec(options->passed[i], false);
        buffer_add(&kept, &options->passed[i], sizeof(int));
    }
    buffer_add(&kept, &channel, sizeof channel);
    return (ok && !kept.failed &&
            child_close_others((const void *)kept.data, kept.size / sizeof(int))) ||
           fail_errno(error, "can't pass descriptors to the command");
}

static bool set_limits(const struct supervise_options *options, struct error *error)
{
    const struct policy_limits *limits = &options->ruleset->policy->limits;
    return pre_exec_limits(options->sandbox->process.open_files, limits->cpu_seconds.value,
                           limits->file_size.value) ||
           fail_errno(error, "can't set the command's limits");
}

static bool has_interpreter(const char *path)
{
    char head[PATH_MAX] = "";
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, head, sizeof head - 1) < 0 || !text_starts(head, "#!"))
        return true;
    char *name = head + 2 + strspn(head + 2, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    return !*name || access(name, X_OK) == 0;
}

static bool can_run(const char *path)
{
    struct stat status;
    if (access(path, X_OK) != 0 || stat(path, &status) != 0)
        return false;
    errno = EACCES;
    return S_ISREG(status.st_mode) && has_interpreter(path);
}

/* sandbox-exec has one exit status for every failure, so this checks for 126 and 127 itself. */
static bool command_exists(const char *name, const char *folders)
{
    char path[PATH_MAX];
    int cause = ENOENT;
    if (strchr(name, '/'))
        return can_run(name);
    for (const char *rest = folders ? folders : _PATH_DEFPATH;
         *name && path_list_next(&rest, name, path);) {
        if (can_run(path))
            return true;
        cause = errno == EACCES ? EACCES : cause;
    }
    errno = cause;
    return false;
}

void supervise_exec_command(const struct supervise_options *options, int channel)
{
    const struct sandbox_options *sandbox = options->sandbox;
    char *const *environment = options->environment->items;
    struct strvec words = {0};
    struct error error;
    strvec_add_each(&words, host_sandbox_exec, "-p", options->profile, "--");
    strvec_add_all(&words, sandbox->arguments);
    if ((words.failed && !fail_memory(&error)) || !enter_group_and_folder(options, &error) ||
        !arrange_descriptors(sandbox, channel, &error) || !set_limits(options, &error))
        supervise_fail(channel, 1, &error);
    if (!command_exists(sandbox->arguments[0],
                        text_variable((const char *const *)environment, "PATH")))
        supervise_fail(channel, pre_exec_explain_exec(sandbox->arguments[0], &error), &error);
    supervise_send(channel, LAUNCH_STARTED, 0, 0);
    pre_exec_signals(sandbox->process.ignored_signals, sandbox->process.blocked_signals);
    execve(host_sandbox_exec, words.items, environment);
    error_set_errno(&error, "can't make the sandbox: can't run %s", host_sandbox_exec);
    supervise_fail(channel, 1, &error);
}
