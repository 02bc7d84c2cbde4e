#include "proxy/secrets/command.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/strvec.h"
#include "base/system_path.h"
#include "base/text.h"
#include "base/wipe.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_FOLDERS "/usr/bin:/bin"

/* Any folder of the user's may have been writable in some other run, so a bare name stands only for
 * the system's program. The system's own folders come last, and are taken as they are. */
static bool search_program(struct secret_host_view view, const char *name, char out[PATH_MAX],
                           struct error *error)
{
    const char *list = context_variable(view.context, "PATH"), *system = SYSTEM_FOLDERS;
    char real[PATH_MAX], rejected[PATH_MAX] = "";
    while (path_list_next_absolute(&list, name, out)) {
        if (!file_is_program(out))
            continue;
        if (system_path_of_program(out, view.context->home, real) &&
            !host_path_is_exposed(view, real))
            return true;
        text_copy(rejected, sizeof rejected, out);
    }
    while (path_list_next_absolute(&system, name, out))
        if (file_is_program(out))
            return true;
    if (*rejected)
        return fail(error,
                    "the only %s is %s, where a sandboxed command could have put it; if you trust "
                    "it, give its full path",
                    name, rejected);
    return fail(error, "%s is not installed", name);
}

static bool check_unexposed(struct secret_host_view view, const char *path, struct error *error)
{
    char real[PATH_MAX];
    return host_path_resolve(view, path, real, error) &&
           (!host_path_is_exposed(view, real) ||
            fail(error,
                 "a repository or a sandbox could change %s, which would run outside the sandbox; "
                 "keep it outside the project and the writable folders",
                 path));
}

/* An argument that names a file may be a script, and is held to the same test as the program. */
static bool build_arguments(const struct rule_list *words, struct secret_host_view view,
                            struct strvec *arguments, struct error *error)
{
    for (size_t i = 0; i < words->count; i++) {
        char path[PATH_MAX];
        struct stat status;
        const char *word = words->items[i].text;
        if (text_starts(word, "~/")) {
            if (!context_expand(view.context, word, path, error))
                return false;
            word = path;
        } else if (!i && !strchr(word, '/')) {
            if (!search_program(view, word, path, error))
                return false;
            strvec_add(arguments, path);
            continue;
        }
        if (!i && *word != '/')
            return fail(error, "%s is a relative path; give the program's name or its full path",
                        word);
        if (*word == '/' && stat(word, &status) == 0 && S_ISREG(status.st_mode) &&
            !check_unexposed(view, word, error))
            return false;
        strvec_add(arguments, word);
    }
    return !arguments->failed || fail_memory(error);
}

static void build_environment(struct secret_host_view view, struct strvec *environment)
{
    AUTO_BUFFER struct buffer path = {0};
    const char *list = context_variable(view.context, "PATH");
    char folder[PATH_MAX], real[PATH_MAX];
    struct error ignored;
    for (const char *const *entry = view.context->environment; *entry; entry++)
        if (!text_starts(*entry, "PATH=") && !text_starts(*entry, "PWD="))
            strvec_add(environment, *entry);
    while (path_list_next_absolute(&list, "", folder))
        if (host_path_resolve(view, folder, real, &ignored) && !host_path_is_exposed(view, real))
            buffer_printf(&path, "%s:", real);
    strvec_printf(environment, "PATH=%s" SYSTEM_FOLDERS, buffer_text(&path));
    environment->failed |= path.failed;
}

static bool start_command(pid_t *pid, const struct strvec *arguments,
                          const struct strvec *environment, int output, bool detached)
{
    struct spawn_steps spawn;
    spawn_begin(&spawn);
    spawn_dup(&spawn, output, STDOUT_FILENO);
    spawn_open_null(&spawn, STDIN_FILENO, O_RDONLY);
    spawn_open_null(&spawn, STDERR_FILENO, O_WRONLY);
    spawn_chdir(&spawn, "/");
    spawn_reset_signals(&spawn);
    if (detached)
        spawn_new_session(&spawn);
    return spawn_finish(&spawn, arguments->items[0], arguments->items, environment->items, pid);
}

bool secret_command_start(struct secret_command *command, const struct rule_list *words,
                          struct secret_host_view view, bool detached, struct error *error)
{
    AUTO_STRVEC struct strvec arguments = {0};
    AUTO_STRVEC struct strvec environment = {0};
    int ends[2];
    pid_t pid;
    if (!build_arguments(words, view, &arguments, error))
        return false;
    build_environment(view, &environment);
    if (environment.failed || !arguments.count)
        return fail_memory(error);
    if (!fd_pipe(ends))
        return fail_errno(error, "can't make a pipe");
    AUTO_FD int reading = ends[0];
    AUTO_FD int writing = ends[1];
    if (!fd_nonblocking(reading) ||
        !start_command(&pid, &arguments, &environment, writing, detached))
        return fail_errno(error, "can't run %s", arguments.items[0]);
    *command =
        (struct secret_command){.pid = pid,
                                .output = fd_take(&reading),
                                .due_ms = clock_ms() + SECRET_COMMAND_SECONDS * UINT64_C(1000),
                                .program = words->items->text};
    return true;
}

/* Returns false if the output doesn't fit. */
static bool read_output(struct secret_command *command)
{
    while (command->output >= 0 && command->size < sizeof command->text - 1) {
        ssize_t got = read(command->output, command->text + command->size,
                           sizeof command->text - 1 - command->size);
        if (got > 0)
            command->size += (size_t)got;
        else if (got < 0 && errno == EAGAIN)
            break;
        else if (!got || errno != EINTR)
            fd_close(&command->output);
    }
    return command->size < sizeof command->text - 1;
}

/* The end is the program's exit, not that of its output, which an agent that it starts may hold. */
enum secret_progress secret_command_poll(struct secret_command *command, int wait_ms,
                                         struct error *error)
{
    int status = 0; /* stays so if a program that uses libpicket has reaped it */
    (void)poll(&(struct pollfd){command->output, POLLIN}, 1,
               command->output < 0 && wait_ms ? 1 : wait_ms);
    bool running = waitpid(command->pid, &status, WNOHANG) == 0;
    bool fits = read_output(command);
    if (running && fits && clock_ms() < command->due_ms)
        return SECRET_RUNNING;
    if (!running) {
        command->pid = 0;
        fd_close(&command->output);
    }
    if (!fits)
        error_set(error, "%s printed more than %d bytes", command->program, SECRET_MAX_BYTES);
    else if (running)
        error_set(error, "%s didn't end within %d seconds", command->program,
                  SECRET_COMMAND_SECONDS);
    else if (WIFSIGNALED(status))
        error_set(error, "%s was ended by signal %d", command->program, WTERMSIG(status));
    else if (WEXITSTATUS(status))
        error_set(error, "%s ended with status %d; run it yourself to see why", command->program,
                  WEXITSTATUS(status));
    else
        return SECRET_PRINTED;
    return SECRET_FAILED;
}

void secret_command_finish(struct secret_command *command)
{
    if (command->pid) {
        kill(command->pid, SIGKILL);
        while (waitpid(command->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
        fd_close(&command->output);
    }
    wipe(command, sizeof *command);
}
