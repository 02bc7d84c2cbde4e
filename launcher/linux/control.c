#include "launcher/linux/control.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "launcher/linux/diagnosis.h"
#include "launcher/linux/gateway/gateway.h"
#include "launcher/linux/init_questions.h"
#include "launcher/linux/keeper_process.h"
#include "netns/bridge.h"
#include "netns/channel.h"
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A limit, so that a flood of denials can't starve the proxy or signal handling. */
#define MESSAGES_PER_TURN 64
/* How long the host waits for the init to answer a request. */
#define REPLY_TIMEOUT_MS 5000
#define KILL_DELAY_SECONDS 2

struct control {
    struct control_options options;
    struct sandbox_events events;
    struct event *from_init, *from_bubblewrap, *kill_timer;
    struct buffer stderr_text; /* what bubblewrap printed */
    bool started, freeze_answered, frozen, has_terminal, closed, decided;
    struct keeper_process *keeper;
    struct init_questions questions;
    uint32_t resumes;
    struct sandbox_end end; /* final once `decided` */
    struct error error;
    struct message message;
};

static void set_outcome(struct control *control, int status, int signal_number, bool failed)
{
    control->decided = true;
    control->end.status = status;
    control->end.signal = signal_number;
    control->end.error = failed ? &control->error : NULL;
}

static void on_started(struct control *control, struct cursor *body)
{
    (void)body;
    control->started = true;
    gateway_open(linux_sandbox_of(control->options.sandbox)->gateway);
    control->events.started(control->events.argument);
}

static void on_stopped(struct control *control, struct cursor *body)
{
    int number = (int)cursor_u32(body);
    bool current = cursor_u32(body) == control->resumes;
    if (current &&
        (number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU))
        control->events.stopped(control->events.argument, number);
}

static void on_frozen(struct control *control, struct cursor *body)
{
    control->freeze_answered = true;
    control->frozen = cursor_u32(body);
    control->has_terminal = cursor_u32(body);
}

static void on_exited(struct control *control, struct cursor *body)
{
    int status = (int)cursor_u32(body);
    uint32_t met = cursor_u32(body);
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (control->decided)
        return;
    set_outcome(control, number ? 128 + number : WEXITSTATUS(status), number, false);
    control->end.out_of_processes = met & LAUNCH_REACHED_PROCESSES;
    control->end.out_of_tmp = met & LAUNCH_REACHED_TMP;
}

static void on_failed(struct control *control, struct cursor *body)
{
    int status = (int)cursor_u32(body);
    const char *text = cursor_string(body);
    if (control->decided || !text)
        return;
    error_set(&control->error, "%s", text);
    set_outcome(control, status, 0, true);
}

static void on_record(struct control *control, struct cursor *body)
{
    struct record record;
    if (!record_decode(&record, body))
        return;
    if (record.notice == NOTICE_LISTEN)
        bridge_look_for_servers(linux_sandbox_of(control->options.sandbox)->bridge);
    else
        sink_record(control->options.sandbox->sink, &record);
}

static void on_note(struct control *control, struct cursor *body)
{
    uint32_t level = cursor_u32(body);
    const char *text = cursor_string(body);
    if (text && level == NOTE_WARNING)
        sink_warn(control->options.sandbox->sink, "%s", text);
    else if (text)
        sink_debug(control->options.sandbox->sink, "%s", text);
}

static void on_ask(struct control *control, struct cursor *body)
{
    init_questions_ask(&control->questions, body);
}

static void on_withdraw(struct control *control, struct cursor *body)
{
    init_questions_withdraw(&control->questions, body);
}

/* The init names a program to run on the host, so it is heeded only before the command starts. */
static void on_start_keeper(struct control *control, struct cursor *body)
{
    struct message *message = &control->message;
    struct error error;
    (void)body;
    if (control->started || control->keeper || message->fd_count != 2)
        return;
    struct keeper_process_options options = {control->options.sandbox, fd_take(&message->fds[0]),
                                             fd_take(&message->fds[1])};
    control->keeper = keeper_process_new(&options, &error);
    if (!control->keeper)
        control_fail(control, &error);
}

/* The messages that the init may send. Any other is ignored. */
static void (*const handlers[])(struct control *control, struct cursor *body) = {
    [LAUNCH_STARTED] = on_started, [LAUNCH_STOPPED] = on_stopped,
    [LAUNCH_FROZEN] = on_frozen,   [LAUNCH_EXITED] = on_exited,
    [LAUNCH_FAILED] = on_failed,   [LAUNCH_RECORD] = on_record,
    [LAUNCH_NOTE] = on_note,       [LAUNCH_START_KEEPER] = on_start_keeper,
    [LAUNCH_ASK] = on_ask,         [LAUNCH_WITHDRAW] = on_withdraw,
};

/* Handles one message. Returns false if there was none to read. */
static bool read_from_init(struct control *control)
{
    struct message *message = &control->message;
    struct error error;
    if (control->closed)
        return false;
    enum channel_status status = channel_receive(control->options.channel, false, message, &error);
    if (status == CHANNEL_MESSAGE) {
        if (message->type < COUNT_OF(handlers) && handlers[message->type])
            handlers[message->type](control, &message->body);
        message_release(message);
    } else if (status != CHANNEL_EMPTY) {
        control->closed = true;
        event_del(control->from_init);
        if (status == CHANNEL_BROKEN)
            control_fail(control, &error);
        else if (control->decided)
            bridge_begin_flush(linux_sandbox_of(control->options.sandbox)->bridge);
    }
    return status == CHANNEL_MESSAGE;
}

static void on_init_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    for (int i = 0; i < MESSAGES_PER_TURN && read_from_init(argument); i++)
        continue;
}

/* The bound is more than the channel holds, and ends the loop if a background job floods it. */
void control_catch_up(struct control *control)
{
    for (int i = 0; i < 16 * MESSAGES_PER_TURN && read_from_init(control); i++)
        continue;
}

/* Waits for the init's next message outside the loop. */
static bool await_init(struct control *control, uint64_t deadline)
{
    struct pollfd wait = {.fd = control->options.channel, .events = POLLIN};
    uint64_t now = clock_ms();
    if (control->closed || now >= deadline ||
        (poll(&wait, 1, (int)(deadline - now)) < 0 && errno != EINTR))
        return false;
    read_from_init(control);
    return true;
}

/* The init exits on end-of-file, and the kernel then kills the rest. bubblewrap is killed only
 * after a delay, because killing it early in its set-up leaves its child waiting for ever. */
static void shut_down_sandbox(struct control *control)
{
    shutdown(control->options.channel, SHUT_WR);
    if (control->options.bubblewrap.pid > 0 && !evtimer_pending(control->kill_timer, NULL))
        event_add(control->kill_timer, &(struct timeval){.tv_sec = KILL_DELAY_SECONDS});
}

static void on_kill_timer(evutil_socket_t fd, short what, void *argument)
{
    const struct control *control = argument;
    (void)fd, (void)what;
    if (control->options.bubblewrap.pid > 0)
        kill(control->options.bubblewrap.pid, SIGKILL);
}

/* The status is 0 if the calling program ignores SIGCHLD, or has reaped bubblewrap itself. */
static int reap_bubblewrap(struct control *control)
{
    int status = 0;
    while (waitpid(control->options.bubblewrap.pid, &status, 0) < 0 && errno == EINTR)
        continue;
    control->options.bubblewrap.pid = 0;
    return status;
}

static void explain_unexpected_end(struct control *control, int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!number && WEXITSTATUS(status) > 128)
        number = WEXITSTATUS(status) - 128;
    if (number)
        error_set(&control->error, "the sandbox was ended from outside (%s)", strsignal(number));
    else if (control->started)
        error_set(&control->error, "the sandbox ended before its command did");
    else
        diagnosis_of_launch(buffer_text(&control->stderr_text), &control->error);
    if (!number && !control->started)
        error_prefix(&control->error, "can't make the sandbox");
    set_outcome(control, number ? 128 + number : 1, 0, true);
}

static void on_bubblewrap_ended(struct control *control)
{
    event_del(control->from_bubblewrap);
    int status = reap_bubblewrap(control);
    shut_down_sandbox(control);
    for (uint64_t deadline = clock_ms() + REPLY_TIMEOUT_MS; await_init(control, deadline);)
        continue;
    event_del(control->from_init);
    init_questions_withdraw_all(&control->questions);
    if (!control->decided)
        explain_unexpected_end(control, status);
    control->options.sandbox->ended = true;
    cgroup_inspect(control->options.cgroup, &control->end);
    control->events.ended(control->events.argument, &control->end);
}

static void on_bubblewrap_readable(evutil_socket_t fd, short what, void *argument)
{
    struct control *control = argument;
    char text[512];
    (void)what;
    ssize_t size = read(fd, text, sizeof text);
    if (size > 0)
        buffer_add(&control->stderr_text, text, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        on_bubblewrap_ended(control);
}

struct control *control_new(const struct control_options *options, struct error *error)
{
    struct control *control = allocate(sizeof *control, error);
    if (!control) {
        close(options->channel);
        close(options->bubblewrap.messages);
        (void)waitpid(options->bubblewrap.pid, NULL, 0);
        return NULL;
    }
    control->options = *options;
    control->events = options->sandbox->events;
    control->questions.sink = options->sandbox->sink;
    control->questions.channel = options->channel;
    control->stderr_text.limit = sizeof error->text;
    control->from_init = event_new(options->sandbox->base, options->channel, EV_READ | EV_PERSIST,
                                   on_init_readable, control);
    control->from_bubblewrap = event_new(options->sandbox->base, options->bubblewrap.messages,
                                         EV_READ | EV_PERSIST, on_bubblewrap_readable, control);
    control->kill_timer = evtimer_new(options->sandbox->base, on_kill_timer, control);
    if (control->kill_timer && control->from_init && control->from_bubblewrap &&
        fd_nonblocking(options->channel) && event_add(control->from_init, NULL) == 0 &&
        event_add(control->from_bubblewrap, NULL) == 0)
        return control;
    error_set_errno(error, "can't watch the sandbox");
    control_free(control);
    return NULL;
}

void control_free(struct control *control)
{
    if (!control)
        return;
    init_questions_withdraw_all(&control->questions);
    event_release(&control->from_init);
    event_release(&control->from_bubblewrap);
    event_release(&control->kill_timer);
    fd_close(&control->options.channel);
    if (control->options.bubblewrap.pid > 0) {
        struct pollfd gone = {.fd = control->options.bubblewrap.messages};
        if (poll(&gone, 1, KILL_DELAY_SECONDS * 1000) <= 0)
            kill(control->options.bubblewrap.pid, SIGKILL);
        reap_bubblewrap(control);
    }
    keeper_process_free(control->keeper);
    fd_close(&control->options.bubblewrap.messages);
    buffer_free(&control->stderr_text);
    free(control);
}

void control_fail(struct control *control, const struct error *error)
{
    if (!control->decided) {
        control->error = *error;
        set_outcome(control, 1, 0, true);
    }
    shut_down_sandbox(control);
}

static void end_by_signal(struct control *control, int number)
{
    if (!control->decided)
        set_outcome(control, 128 + number, number, false);
    shut_down_sandbox(control);
}

void sandbox_signal(struct sandbox *sandbox, int number)
{
    struct control *control = linux_sandbox_of(sandbox)->control;
    bool fatal = (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM) &&
                 !(control->options.ignored_signals >> (number - 1) & 1);
    while (!control->started && read_from_init(control))
        continue;
    if (fatal && !control->started)
        end_by_signal(control, number);
    else
        launch_send(control->options.channel, LAUNCH_SIGNAL, (uint32_t)number, 0);
}

void sandbox_resume(struct sandbox *sandbox, bool foreground)
{
    struct control *control = linux_sandbox_of(sandbox)->control;
    control->resumes += launch_send(control->options.channel, LAUNCH_RESUME, foreground, 0);
}

bool sandbox_freeze(struct sandbox *sandbox, bool *has_terminal)
{
    struct control *control = linux_sandbox_of(sandbox)->control;
    control->freeze_answered = control->frozen = false;
    if (!launch_send(control->options.channel, LAUNCH_FREEZE, 0, 0))
        return false;
    for (uint64_t deadline = clock_ms() + REPLY_TIMEOUT_MS;
         !control->freeze_answered && await_init(control, deadline);)
        continue;
    if (!control->frozen)
        sandbox_thaw(sandbox);
    *has_terminal = control->has_terminal;
    return control->frozen;
}

void sandbox_thaw(struct sandbox *sandbox)
{
    launch_send(linux_sandbox_of(sandbox)->control->options.channel, LAUNCH_THAW, 0, 0);
}

void sandbox_end_all(struct sandbox *sandbox, int number)
{
    struct control *control = linux_sandbox_of(sandbox)->control;
    if (number == SIGKILL || !control->started)
        end_by_signal(control, number);
    else
        launch_send(control->options.channel, LAUNCH_END_ALL, (uint32_t)number, 0);
}
