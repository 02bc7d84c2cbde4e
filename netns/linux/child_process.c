#include "netns/linux/child_process.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/fd.h"
#include "base/text.h"
#include "netns/channel.h"
#include "netns/linux/helper_process.h"
#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCH 64     /* so that a flood of records can't starve signals and the terminal */
#define EXIT_MS 2000 /* for the child to close its connections, before it is killed */
#define STATUS_NO_LIBRARY 127

struct queued_command {
    STAILQ_ENTRY(queued_command) link;
    uint8_t type;
    size_t size;
    uint8_t bytes[];
};

struct child_process {
    struct child_process_options options;
    pid_t pid; /* 0 once it is reaped */
    int channel, replies;
    struct event *readable, *writable;
    STAILQ_HEAD(, queued_command) queue;
    bool may_exit;
    const char *fault; /* why it is being killed, or NULL */
};

/* What the dynamic loader, OpenSSL, c-ares and the sanitizers read. */
static const char *const passed_variables[] = {
    "LD_LIBRARY_PATH",      "SSL_CERT_FILE",   "SSL_CERT_DIR",    "OPENSSL_CONF",
    "OPENSSL_CONF_INCLUDE", "OPENSSL_MODULES", "OPENSSL_ENGINES", "RES_OPTIONS",
    "LOCALDOMAIN",          "ASAN_OPTIONS",    "UBSAN_OPTIONS",
};

static_assert(CHILD_CHANNEL == STDIN_FILENO, "a helper finds its link on standard input");

static bool start_child(int program, int channel, pid_t *pid, struct error *error)
{
    AUTO_STRVEC struct strvec environment = {0};
    for (size_t i = 0; i < COUNT_OF(passed_variables); i++) {
        const char *value = getenv(passed_variables[i]);
        if (value)
            strvec_printf(&environment, "%s=%s", passed_variables[i], value);
    }
    return (!environment.failed || fail_memory(error)) &&
           helper_process_spawn(program, CHILD_NAME, channel, environment.items, pid, error);
}

/* Returns the wait status, which is 0 if the calling program has reaped the child itself. Its ID
 * may then be in use again. Killing a process that is already exiting doesn't change its status. */
static int kill_and_reap(struct child_process *child)
{
    int status = 0;
    if (waitpid(child->pid, &status, WNOHANG) == 0) {
        kill(child->pid, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    }
    child->pid = 0;
    return status;
}

static void end_child(struct child_process *child)
{
    char cause[128];
    event_del(child->readable);
    event_del(child->writable);
    int status = kill_and_reap(child);
    if (child->fault)
        text_copy(cause, sizeof cause, child->fault);
    else if (WIFSIGNALED(status))
        text_format(cause, sizeof cause, "was killed by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status) == STATUS_NO_LIBRARY)
        text_copy(cause, sizeof cause, "can't load the libraries that picket is linked with");
    else
        text_format(cause, sizeof cause, "ended with status %d", WEXITSTATUS(status));
    if (child->fault || status || !child->may_exit)
        child->options.lost(child->options.argument, cause);
}

static bool serve_request(struct child_process *child, struct message *message)
{
    AUTO_BUFFER struct buffer reply = {0};
    struct error error;
    message_release(message);
    if (!child->options.request(child->options.argument, message->type, message->body, &reply) ||
        reply.failed)
        return false;
    child->may_exit |= message->type == REQUEST_FAILED || message->type == REQUEST_FLUSHED;
    return !reply.size ||
           channel_send(child->replies, message->type, reply.data, reply.size, NULL, 0, &error) ||
           error.code == EPIPE || error.code == ECONNRESET;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct child_process *child = argument;
    struct message message;
    struct error error;
    (void)what;
    for (int i = 0; i < BATCH && child->pid; i++) {
        enum channel_status status = channel_receive(fd, false, &message, &error);
        if (status == CHANNEL_EMPTY)
            return;
        if (status == CHANNEL_BROKEN ||
            (status == CHANNEL_MESSAGE && !serve_request(child, &message)))
            child->fault = "sent a request that picket refuses, and was ended";
        if (status != CHANNEL_MESSAGE || child->fault)
            end_child(child);
    }
}

/* The end of the channel brings on_readable, which does the rest. */
static void abandon_child(struct child_process *child)
{
    child->fault = "could not be sent a message, and was ended";
    (void)shutdown(child->channel, SHUT_RDWR);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    struct child_process *child = argument;
    struct error error;
    (void)what;
    for (struct queued_command *first; (first = STAILQ_FIRST(&child->queue));) {
        if (!channel_send(fd, first->type, first->bytes, first->size, NULL, 0, &error)) {
            bool gone = error.code == EPIPE || error.code == ECONNRESET;
            if (!gone && (error.code != EAGAIN || event_add(child->writable, NULL) != 0))
                abandon_child(child);
            return;
        }
        STAILQ_REMOVE_HEAD(&child->queue, link);
        free(first);
    }
}

static bool queue_command(struct child_process *child, uint8_t type, const char *bytes, size_t size)
{
    struct queued_command *command = malloc(sizeof *command + size);
    if (!command)
        return false;
    *command = (struct queued_command){.type = type, .size = size};
    memcpy(command->bytes, bytes, size);
    STAILQ_INSERT_TAIL(&child->queue, command, link);
    return true;
}

void child_process_send(struct child_process *child, enum child_command command,
                        const struct buffer *body)
{
    const char *bytes = buffer_text(body);
    size_t left = body->size;
    bool queued = !body->failed;
    if (!child->pid)
        return;
    for (; queued && left > CHANNEL_MAX_BODY; bytes += CHANNEL_MAX_BODY, left -= CHANNEL_MAX_BODY)
        queued = queue_command(child, CHILD_PART, bytes, CHANNEL_MAX_BODY);
    if (queued && queue_command(child, (uint8_t)command, bytes, left))
        on_writable(child->channel, EV_WRITE, child);
    else
        abandon_child(child);
}

static bool connect_and_start(struct child_process *child, struct event_base *base,
                              struct error *error)
{
    int pair[2];
    if (!channel_open(pair, error))
        return false;
    child->channel = pair[0];
    AUTO_FD int their_channel = pair[1];
    if (!channel_open(pair, error))
        return false;
    child->replies = pair[0];
    AUTO_FD int their_replies = pair[1];
    child->readable = event_new(base, child->channel, EV_READ | EV_PERSIST, on_readable, child);
    child->writable = event_new(base, child->channel, EV_WRITE, on_writable, child);
    if (!child->readable || !child->writable || !fd_nonblocking(child->channel) ||
        !fd_nonblocking(child->replies) || event_add(child->readable, NULL) != 0)
        return fail_errno(error, "can't watch the proxy's process");
    const int fds[] = {their_replies, child->options.sockets};
    return channel_send(child->channel, CHILD_CHANNELS, NULL, 0, fds, COUNT_OF(fds), error) &&
           start_child(child->options.program, their_channel, &child->pid, error);
}

struct child_process *child_process_start(struct event_base *base,
                                          const struct child_process_options *options,
                                          struct error *error)
{
    struct child_process *child = allocate(sizeof *child, error);
    if (!child)
        return NULL;
    *child = (struct child_process){.options = *options, .channel = -1, .replies = -1};
    STAILQ_INIT(&child->queue);
    if (connect_and_start(child, base, error))
        return child;
    child_process_free(child);
    return NULL;
}

/* The child closes a finished transfer and resets any other, which killing it would not do. */
static void await_exit(struct child_process *child)
{
    const uint64_t due_ms = clock_ms() + EXIT_MS;
    child->may_exit = true;
    (void)shutdown(child->channel, SHUT_WR);
    for (uint64_t now; child->pid && (now = clock_ms()) < due_ms;)
        if (poll(&(struct pollfd){child->channel, POLLIN}, 1, (int)(due_ms - now)) > 0)
            on_readable(child->channel, EV_READ, child);
    if (child->pid)
        kill_and_reap(child);
}

void child_process_free(struct child_process *child)
{
    if (!child)
        return;
    if (child->pid)
        await_exit(child);
    for (struct queued_command *first; (first = STAILQ_FIRST(&child->queue));) {
        STAILQ_REMOVE_HEAD(&child->queue, link);
        free(first);
    }
    event_release(&child->readable);
    event_release(&child->writable);
    fd_close(&child->channel);
    fd_close(&child->replies);
    free(child);
}
