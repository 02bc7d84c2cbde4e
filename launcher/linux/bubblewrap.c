#include "launcher/linux/bubblewrap.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/system_path.h"
#include "base/text.h"
#include "launcher/linux/diagnosis.h"
#include "launcher/linux/memfd.h"
#include "policy/fs/fs_rules.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* These are trusted without a check: a policy that makes them writable protects nothing anyway, and
 * in a user namespace they may seem to be the user's. The last two are NixOS's and Guix's. */
#define SYSTEM_FOLDERS "/usr/bin:/bin:/run/current-system/sw/bin:/run/current-system/profile/bin"

/* Root's /usr/local and a single-user store count as the system's, yet a policy may grant them. */
static bool is_writable(const struct fs_rules *rules, const char *path)
{
    char resolved[PATH_MAX];
    return rules && fs_check(rules, FS_WRITE, path, resolved).outcome == VERDICT_ALLOW;
}

bool bubblewrap_find(const struct context *context, const struct fs_rules *rules,
                     char out[PATH_MAX], struct error *error)
{
    const char *system = SYSTEM_FOLDERS;
    const char *others[] = {"/usr/local/bin", context_variable(context, "PATH")};
    char path[PATH_MAX], rejected[PATH_MAX] = "";
    while (path_list_next_absolute(&system, "bwrap", out))
        if (access(out, X_OK) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        while (path_list_next_absolute(&others[i], "bwrap", path)) {
            if (access(path, X_OK) != 0)
                continue;
            if (system_path_of_program(path, context->home, out) && !is_writable(rules, out))
                return true;
            text_copy(rejected, sizeof rejected, path);
        }
    }
    if (*rejected)
        return fail(error,
                    "the only bubblewrap is %s, where a sandboxed command could replace it\n"
                    "Install the system's: sudo apt install bubblewrap (or dnf, pacman, apk).",
                    rejected);
    return fail(error, "bubblewrap is not installed: there is no bwrap on PATH\n"
                       "Install it: sudo apt install bubblewrap (or dnf, pacman, apk).");
}

bool bubblewrap_run(const char *program, const char *const *words, struct buffer *output,
                    struct error *error)
{
    AUTO_STRVEC struct strvec arguments = {0};
    int ends[2];
    strvec_add(&arguments, "bwrap");
    strvec_add_all(&arguments, words);
    if (arguments.failed || !fd_pipe(ends))
        return fail_errno(error, "can't start %s", program);
    AUTO_FD int reading = ends[0];
    pid_t pid = -1;
    int status;
    struct spawn_steps spawn;
    spawn_begin(&spawn);
    spawn_dup(&spawn, ends[1], STDOUT_FILENO);
    spawn_dup(&spawn, ends[1], STDERR_FILENO);
    bool started = spawn_finish(&spawn, program, arguments.items, (char *[]){NULL}, &pid);
    fd_close(&ends[1]);
    if (!started)
        return fail_errno(error, "can't start %s", program);
    bool got_output = file_read_fd(reading, 64 << 10, output, error);
    fd_close(&reading);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0)
        return got_output;
    diagnosis_of_launch(buffer_text(output), error);
    return false;
}

/* Only an error that names --size counts, so that no other failure removes the limit. */
bool bubblewrap_takes_size(const char *program)
{
    static const char *const words[] = {"--size", "1", "--tmpfs", "/tmp", "--version", NULL};
    AUTO_BUFFER struct buffer output = {0};
    struct error error;
    return bubblewrap_run(program, words, &output, &error) ||
           !strstr(buffer_text(&output), "--size");
}

static int write_arguments(const struct bubblewrap_options *options, struct error *error)
{
    /* The mounts come last: they may ask for a capability, which the init then drops. There is no
     * --die-with-parent, which can strand bubblewrap's child: the init ends with its channel. */
    static const char fixed[] = "--unshare-user\0--unshare-pid\0--unshare-ipc\0--as-pid-1\0"
                                "--chdir\0/\0--cap-drop\0ALL";
    AUTO_BUFFER struct buffer text = {0};
    buffer_add(&text, fixed, sizeof fixed);
    if (options->own_network)
        buffer_add(&text, "--unshare-net", sizeof "--unshare-net");
    for (size_t i = 0; i < options->mounts->count; i++)
        buffer_add(&text, options->mounts->items[i], strlen(options->mounts->items[i]) + 1);
    if (!text.failed)
        return memfd_from_data(text.data, text.size, error);
    error_set(error, "out of memory");
    return -1;
}

struct spawn_files {
    int init, arguments, messages;
    int gate; /* bubblewrap waits for a byte here before it executes the init */
};

static void arrange_files(struct spawn_steps *spawn, const struct bubblewrap_options *options,
                          const struct spawn_files *files)
{
    const int own[] = {files->init, files->arguments, files->gate, options->channel};
    if (options->console >= 0)
        spawn_dup(spawn, options->console, STDOUT_FILENO);
    else
        spawn_open_null(spawn, STDOUT_FILENO, O_WRONLY);
    spawn_dup(spawn, files->messages, STDERR_FILENO);
    spawn_open_null(spawn, STDIN_FILENO, O_RDWR);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        spawn_dup(spawn, own[i], own[i]);
    for (size_t i = 0; i < options->inherited_count; i++)
        spawn_dup(spawn, options->inherited[i], options->inherited[i]);
}

/* bubblewrap and the init share picket's process group, and must outlive a signal sent to it. */
static void arrange_signals(struct spawn_steps *spawn)
{
    sigset_t all;
    /* sigfillset omits glibc's two internal signals, which posix_spawn would then leave ignored. */
    memset(&all, 0xff, sizeof all);
    spawn_set_signal_mask(spawn, &all);
    spawn_default_signals(spawn, &all);
}

/* The environment is empty, so /proc shows no hidden variable and no LD_* reaches bubblewrap. */
static bool spawn_with_init(const struct bubblewrap_options *options,
                            const struct spawn_files *files, pid_t *pid)
{
    char arguments[16], gate[16], init[32], channel[16];
    text_format(gate, sizeof gate, "%d", files->gate);
    text_format(arguments, sizeof arguments, "%d", files->arguments);
    text_format(init, sizeof init, "/proc/self/fd/%d", files->init);
    text_format(channel, sizeof channel, "%d", options->channel);
    char *words[] = {"bwrap", "--args", arguments, "--block-fd", gate, init, channel, NULL};
    struct spawn_steps spawn;
    spawn_begin(&spawn);
    arrange_files(&spawn, options, files);
    arrange_signals(&spawn);
    return spawn_finish(&spawn, options->program, words, (char *[]){NULL}, pid);
}

/* Copying the init takes a tenth as long as bubblewrap's set-up, so it is done during that. */
static bool spawn_and_fill(const struct bubblewrap_options *options, struct spawn_files *files,
                           pid_t *pid, struct error *error)
{
    int ends[2];
    if (!fd_pipe(ends))
        return fail_errno(error, "can't make a pipe for bubblewrap");
    AUTO_FD int waiting = files->gate = ends[0];
    AUTO_FD int opening = ends[1];
    if (!spawn_with_init(options, files, pid))
        return fail_errno(error, "can't start %s", options->program);
    if (memfd_of_init_finish(files->init, error) &&
        (fd_write_all(opening, "", 1) || fail_errno(error, "can't write to bubblewrap")))
        return true;
    /* Once the init's file is not executable, bubblewrap exits by itself. */
    if (fchmod(files->init, 0) != 0)
        kill(*pid, SIGKILL);
    fd_close(&opening);
    (void)waitpid(*pid, NULL, 0);
    return false;
}

bool bubblewrap_start(const struct bubblewrap_options *options, struct bubblewrap *started,
                      struct error *error)
{
    AUTO_FD int init = memfd_of_init_begin(error);
    AUTO_FD int arguments = init < 0 ? -1 : write_arguments(options, error);
    int ends[2];
    if (arguments < 0)
        return false;
    if (!fd_pipe(ends))
        return fail_errno(error, "can't make a pipe for bubblewrap");
    AUTO_FD int reading = ends[0];
    AUTO_FD int writing = ends[1];
    if (!fd_nonblocking(reading))
        return fail_errno(error, "can't make a pipe for bubblewrap");
    if (!spawn_and_fill(options, &(struct spawn_files){init, arguments, writing}, &started->pid,
                        error))
        return false;
    started->messages = fd_take(&reading);
    return true;
}
