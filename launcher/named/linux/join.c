#include "launcher/named/join.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "launcher/init/protocol/spawn.h"
#include "launcher/job.h"
#include "launcher/linux/memfd.h"
#include "launcher/named/linux/wire.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct join {
    const struct sandbox_name *name;
    struct join_options options;
    struct event_base *base;
    int connection; /* to the supervisor */
    int channel;    /* to the command's leader */
    int terminals;  /* the sandbox's /dev/pts */
    struct event *from_supervisor, *from_leader;
    struct job *job;
    uint32_t resumes, limits_met;
    bool started, ended, answered, finished;
    bool failed; /* then `error` says why */
    bool lost;   /* the leader went without a word */
    struct run_result result;
    struct buffer summary;
    struct error error;
};

static bool explain_unreachable(const struct sandbox_name *name, struct error *error)
{
    if (error->code != EPERM)
        return fail_within(error, "can't reach the sandbox %s", name->text);
    struct error cause = *error;
    return fail(error,
                "can't use the name %s: %s\nA sandbox is joined only from where it was started, "
                "outside every sandbox. If you are there, choose another name.",
                name->text, cause.text);
}

static bool ask_to_join(struct join *join, const struct join_policy *policy,
                        enum join_refusal *refusal, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    struct message answer;
    buffer_add_string(&body, WIRE_VERSION);
    strvec_encode(policy->flags, &body);
    buffer_add_string(&body, policy->workspace);
    if (body.failed || body.size > CHANNEL_MAX_BODY / 2)
        return fail(error, "the policy flags are too long; put them in a policy file");
    join->connection = control_socket_connect(join->name->key, WIRE_TIMEOUT_SECONDS, error);
    if (join->connection < 0 && error->code != ECONNREFUSED)
        return explain_unreachable(join->name, error);
    enum channel_status status = CHANNEL_CLOSED;
    if (join->connection >= 0 &&
        channel_send(join->connection, CONTROL_JOIN, body.data, body.size, NULL, 0, error))
        status = channel_receive(join->connection, true, &answer, error);
    if (status == CHANNEL_CLOSED) {
        *refusal = JOIN_NOT_RUNNING;
        return fail(error, "no sandbox named %s is running for %s", join->name->text,
                    join->name->project);
    }
    if (status != CHANNEL_MESSAGE)
        return explain_unreachable(join->name, error);
    if (answer.type == WIRE_WELCOME && answer.fd_count == 1) {
        join->terminals = answer.fds[0];
        return true;
    }
    const char *text = cursor_string(&answer.body);
    message_release(&answer);
    return fail(error, "%s", text ? text : "the sandbox's answer arrived damaged");
}

struct join *join_open(const struct sandbox_name *name, const struct join_policy *policy,
                       enum join_refusal *refusal, struct error *error)
{
    *refusal = JOIN_REFUSED;
    struct join *join = allocate(sizeof *join, error);
    if (!join)
        return NULL;
    *join = (struct join){name, .connection = -1, .channel = -1, .terminals = -1};
    if (ask_to_join(join, policy, refusal, error))
        return join;
    join_free(join);
    return NULL;
}

static void finish_join(struct join *join)
{
    join->finished = true;
    event_del(join->from_supervisor);
    event_base_loopbreak(join->base);
}

/* The reader of a pipe would wait for as long as the supervisor held it. */
static int copy_lasting_errors(const struct join *join, int terminal)
{
    int errors = join->options.streams ? join->options.streams[STDERR_FILENO] : STDERR_FILENO;
    struct stat status;
    if (!join->job || join->options.summary.quiet || fstat(errors, &status) != 0)
        return -1;
    if (S_ISREG(status.st_mode))
        return fcntl(errors, F_DUPFD_CLOEXEC, 0);
    return isatty(errors) ? fcntl(terminal, F_DUPFD_CLOEXEC, 0) : -1;
}

static void end_command(struct join *join, int status, int signal_number)
{
    AUTO_BUFFER struct buffer body = {0};
    int kept[WIRE_FD_COUNT] = {-1, -1, -1}, sent[WIRE_FD_COUNT];
    size_t count = 0;
    struct error ignored;
    join->ended = true;
    join->result.status = status;
    join->result.signal = signal_number;
    event_del(join->from_leader);
    if (join->job) {
        job_copy_pty(join->job, &kept[WIRE_FD_PTY], &kept[WIRE_FD_TERMINAL]);
        join->result.interrupted = job_ended(join->job, status, signal_number);
    }
    kept[WIRE_FD_ERRORS] = copy_lasting_errors(join, kept[WIRE_FD_TERMINAL]);
    buffer_add_u32(&body, (uint32_t)status);
    buffer_add_u32(&body, (uint32_t)signal_number);
    buffer_add_u32(&body, join->limits_met);
    buffer_add_u32(&body, join->started);
    for (size_t i = 0; i < WIRE_FD_COUNT; i++) {
        buffer_add_u8(&body, kept[i] >= 0);
        if (kept[i] >= 0)
            sent[count++] = kept[i];
    }
    if (!channel_send(join->connection, WIRE_DONE, body.data, body.size, sent, count, &ignored))
        finish_join(join);
    while (count)
        close(sent[--count]);
}

static void on_stopped(struct join *join, struct cursor *body)
{
    int number = (int)cursor_u32(body);
    if (join->job && cursor_u32(body) == join->resumes &&
        (number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU))
        job_stopped(join->job, number);
}

static void on_exited(struct join *join, struct cursor *body)
{
    int status = (int)cursor_u32(body);
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    join->limits_met = cursor_u32(body);
    end_command(join, number ? 128 + number : WEXITSTATUS(status), number);
}

static void on_failed(struct join *join, struct cursor *body)
{
    int status = (int)cursor_u32(body);
    const char *text = cursor_string(body);
    join->failed = true;
    error_set(&join->error, "%s", text ? text : "the command didn't start");
    end_command(join, status, 0);
}

static void on_leader_readable(evutil_socket_t fd, short what, void *argument)
{
    struct join *join = argument;
    struct message message;
    struct error ignored;
    (void)what;
    enum channel_status status = channel_receive(fd, false, &message, &ignored);
    if (status == CHANNEL_EMPTY)
        return;
    if (status != CHANNEL_MESSAGE) {
        join->lost = true;
        end_command(join, 128 + SIGKILL, SIGKILL);
        return;
    }
    message_release(&message);
    if (message.type == LAUNCH_STARTED && !join->started) {
        join->started = true;
        if (join->options.started)
            join->options.started(join->options.argument);
    } else if (message.type == LAUNCH_STOPPED) {
        on_stopped(join, &message.body);
    } else if (message.type == LAUNCH_EXITED) {
        on_exited(join, &message.body);
    } else if (message.type == LAUNCH_FAILED) {
        on_failed(join, &message.body);
    }
}

static void on_record(const struct join *join, struct cursor *body)
{
    struct record record;
    if (!record_decode(&record, body))
        return;
    struct query_result result = {
        .verdict = record.verdict, .subject = record.subject, .suggestion = cursor_string(body)};
    const char *message = cursor_string(body);
    if (message && join->options.denied)
        join->options.denied(join->options.argument, &result, message);
    else
        sink_record(join->options.sink, &record);
}

static void on_note(const struct join *join, struct cursor *body)
{
    uint32_t level = cursor_u32(body);
    const char *text = cursor_string(body);
    if (text && level == NOTE_WARNING)
        sink_warn(join->options.sink, "%s", text);
    else if (text)
        sink_debug(join->options.sink, "%s", text);
}

static void on_result(struct join *join, struct cursor *body)
{
    int status = (int)cursor_u32(body);
    const char *limit = cursor_string(body), *summary = cursor_string(body);
    if (limit && summary) {
        join->answered = true;
        join->result.status = status;
        text_copy(join->result.limit, sizeof join->result.limit, limit);
        buffer_add_text(&join->summary, summary);
    }
    finish_join(join);
}

/* If the supervisor has gone, the leader's last word or its end is still to come. */
static void on_supervisor_readable(evutil_socket_t fd, short what, void *argument)
{
    struct join *join = argument;
    struct message message;
    struct error ignored;
    (void)what;
    enum channel_status status = channel_receive(fd, false, &message, &ignored);
    if (status == CHANNEL_MESSAGE) {
        message_release(&message);
        if (message.type == WIRE_RECORD)
            on_record(join, &message.body);
        else if (message.type == WIRE_NOTE)
            on_note(join, &message.body);
        else if (message.type == WIRE_RESULT && join->ended)
            on_result(join, &message.body);
    } else if (status != CHANNEL_EMPTY) {
        event_del(join->from_supervisor);
        shutdown(fd, SHUT_RDWR);
        if (join->ended)
            finish_join(join);
    }
}

static void on_late_signal(void *argument, int number)
{
    if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
        finish_join(argument);
}

void join_signal(struct join *join, int number)
{
    if (number == SIGKILL)
        shutdown(join->channel, SHUT_WR);
    else
        launch_send(join->channel, LAUNCH_SIGNAL, (uint32_t)number, 0);
}

static void on_job_signal(void *join, int number)
{
    join_signal(join, number);
}

static void on_job_resume(void *argument, bool foreground)
{
    struct join *join = argument;
    join->resumes += launch_send(join->channel, LAUNCH_RESUME, foreground, 0);
}

/* The terminal is one of the sandbox's own, so it has a name there and may be opened again. */
static bool open_sandbox_pty(void *argument, int *master, int *slave)
{
    const struct join *join = argument;
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    *master = openat(join->terminals, "ptmx", flags | O_NOFOLLOW);
    *slave = *master >= 0 && unlockpt(*master) == 0 ? ioctl(*master, TIOCGPTPEER, flags) : -1;
    return *slave >= 0;
}

/* umask(2) can only be read by changing it, which would affect a library caller's other threads. */
static uint32_t read_umask(bool may_change)
{
    AUTO_BUFFER struct buffer status = {0};
    struct error ignored;
    if (may_change) {
        mode_t mask = umask(0);
        umask(mask);
        return mask;
    }
    const char *line = file_read("/proc/self/status", 64 << 10, &status, &ignored)
                           ? strstr(buffer_text(&status), "\nUmask:")
                           : NULL;
    return line ? (uint32_t)strtoul(line + strlen("\nUmask:"), NULL, 8) : 077;
}

static uint8_t wishes_of(const struct join_options *options)
{
    return (uint8_t)((options->summary.quiet ? WISH_QUIET : 0) |
                     (options->summary.fail_on_denial ? WISH_FAIL_ON_DENIAL : 0) |
                     (options->summary.for_model ? WISH_FOR_MODEL : 0) |
                     (options->wants_denials ? WISH_DENIALS : 0) |
                     (options->denied ? WISH_WORDS : 0) | (options->sink->debug ? WISH_DEBUG : 0));
}

static int write_request(const struct join_options *options, struct spawn *spawn,
                         struct error *error)
{
    AUTO_BUFFER struct buffer encoded = {0};
    AUTO_STRVEC struct strvec words = {0};
    strvec_add_all(&spawn->arguments, options->arguments);
    strvec_add_all(&spawn->environment, options->environment);
    strvec_add_all(&words, options->words);
    spawn_encode(spawn, &encoded);
    buffer_add_string(&encoded, options->script);
    strvec_encode(&words, &encoded);
    buffer_add_string(&encoded, options->summary.program);
    buffer_add_u8(&encoded, wishes_of(options));
    bool failed =
        encoded.failed || words.failed || spawn->arguments.failed || spawn->environment.failed;
    spawn_free(spawn);
    if (!failed)
        return memfd_from_data(encoded.data, encoded.size, error);
    error_set(error, "the command and its environment don't fit in memory");
    return -1;
}

/* No descriptor of the user's terminal goes in, since a background job would keep it. */
static bool send_command(struct join *join, const struct sandbox_process *process,
                         struct error *error)
{
    const struct join_options *options = &join->options;
    struct spawn spawn = {.directory = options->directory,
                          .ignored_signals = process->ignored_signals,
                          .blocked_signals = process->blocked_signals,
                          .open_files = fd_limit(),
                          .umask = read_umask(options->job_control),
                          .has_terminal = process->terminal >= 0,
                          .foreground = process->foreground,
                          .passed_count = options->passed_count};
    int fds[CHANNEL_MAX_FDS], ends[2];
    memcpy(&fds[SPAWN_FD_INPUT], process->streams, sizeof process->streams);
    for (size_t i = 0; i < options->passed_count; i++) {
        int fd = spawn.passed[i] = options->passed[i];
        fds[SPAWN_FD_PASSED + i] =
            spawn.has_terminal && tcgetpgrp(fd) >= 0 ? process->terminal : fd;
    }
    fds[SPAWN_FD_PASSED + options->passed_count] = process->terminal;
    AUTO_FD int request = write_request(options, &spawn, error);
    if (request < 0 || !channel_open(ends, error))
        return false;
    AUTO_FD int leaders_end = ends[1];
    join->channel = ends[0];
    fds[SPAWN_FD_SPEC] = request;
    fds[SPAWN_FD_CHANNEL] = leaders_end;
    return channel_send(join->connection, WIRE_RUN, NULL, 0, fds, spawn_fd_count(&spawn), error) ||
           fail_within(error, "can't hand the command to the sandbox %s", join->name->text);
}

bool join_start(struct join *join, struct event_base *base, const struct join_options *options,
                struct error *error)
{
    struct sandbox_process process = {.terminal = -1};
    join->base = base;
    join->options = *options;
    if (options->passed_count > SPAWN_MAX_PASSED)
        return fail(error,
                    "a command in a named sandbox can be given at most %d descriptors besides its "
                    "streams; close some",
                    SPAWN_MAX_PASSED);
    for (int i = 0; i < (int)COUNT_OF(process.streams); i++)
        process.streams[i] = options->streams ? options->streams[i] : i;
    if (options->job_control) {
        struct job_options job = {.arguments = options->arguments,
                                  .new_session = true,
                                  .open_pty = open_sandbox_pty,
                                  .signal = on_job_signal,
                                  .resume = on_job_resume,
                                  .late_signal = on_late_signal,
                                  .argument = join};
        join->job = job_new(base, &job, &process, error);
        if (!join->job)
            return false;
    }
    if (!send_command(join, &process, error))
        return false;
    join->from_leader =
        event_new(base, join->channel, EV_READ | EV_PERSIST, on_leader_readable, join);
    join->from_supervisor =
        event_new(base, join->connection, EV_READ | EV_PERSIST, on_supervisor_readable, join);
    return (join->from_leader && join->from_supervisor && fd_nonblocking(join->channel) &&
            event_add(join->from_leader, NULL) == 0 &&
            event_add(join->from_supervisor, NULL) == 0) ||
           fail_errno(error, "can't watch the command");
}

bool join_wait(struct join *join, struct run_result *result, struct buffer *summary,
               struct error *error)
{
    while (!join->finished && event_base_dispatch(join->base) == 0)
        continue;
    if (!join->finished) {
        *result = (struct run_result){.status = 1};
        return fail(error, "the event loop failed");
    }
    *result = join->result;
    buffer_add(summary, join->summary.data, join->summary.size);
    if (join->failed)
        return fail(error, "%s", join->error.text);
    if (join->answered)
        return true;
    /* Without the supervisor's answer, nothing shows that there was no denial. */
    if (!join->lost && (result->status || !join->options.summary.fail_on_denial))
        return true;
    result->status = result->status ? result->status : 1;
    return fail(error, "the sandbox %s ended while the command was running", join->name->text);
}

void join_free(struct join *join)
{
    if (!join)
        return;
    event_release(&join->from_leader);
    event_release(&join->from_supervisor);
    job_free(join->job);
    fd_close(&join->channel);
    fd_close(&join->connection);
    fd_close(&join->terminals);
    buffer_free(&join->summary);
    free(join);
}
