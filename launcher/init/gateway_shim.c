#include "launcher/init/gateway_shim.h"

#include "base/fd.h"
#include "base/text.h"
#include "launcher/init/shim_options.h"
#include "netns/channel.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

#define STREAMS 3
#define CHUNK ((size_t)256 << 10)
#define BACKLOG 128

/* One stream, which a thread copies. The command's descriptors are shared, so they stay blocking.
 */
struct shim_copy {
    int from, to;
    bool of_errors;
    const char *hint; /* on what ssh has said */
    pthread_t thread;
    char chunk[CHUNK];
};

struct shim {
    struct shim_options options;
    int connection, signals, master;
    struct termios modes; /* to restore, if there is a master */
    struct shim_copy copies[STREAMS];
    bool copying;
};

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    return address;
}

static bool listen_at(int *fd, const char *path, struct error *error)
{
    AUTO_FD int listener = fd_take(fd);
    struct sockaddr_un address = address_of(path);
    return listener < 0 ||
           ((mkdir(SSH_HELPER_FOLDER, 0700) == 0 || errno == EEXIST) &&
            bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(listener, BACKLOG) == 0) ||
           fail_errno(error, "can't make the SSH gateway's socket, %s", path);
}

bool gateway_shim_listen(struct launch *launch, struct error *error)
{
    if (launch->fds[LAUNCH_FD_AGENT] >= 0)
        strvec_add(&launch->variables, "SSH_AUTH_SOCK=" GATEWAY_AGENT_SOCKET);
    return listen_at(&launch->fds[LAUNCH_FD_GATEWAY], GATEWAY_SOCKET, error) &&
           listen_at(&launch->fds[LAUNCH_FD_AGENT], GATEWAY_AGENT_SOCKET, error);
}

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static void await_ready(int fd, short events)
{
    (void)poll(&(struct pollfd){fd, events}, 1, -1);
}

static void look_for_cause(struct shim_copy *copy, size_t size)
{
    static const char *const hints[][2] = {
        {"Host key verification failed",
         "the gateway can't ask about a host's key; connect once outside the sandbox"},
        {"Permission denied (", "the gateway can't ask for a passphrase or a password; outside the "
                                "sandbox, give your agent the key with ssh-add"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (memmem(copy->chunk, size, hints[i][0], strlen(hints[i][0])))
            copy->hint = hints[i][1];
}

static ssize_t copy_chunk(struct shim_copy *copy)
{
    ssize_t size = read(copy->from, copy->chunk, CHUNK);
    if (size > 0 && copy->of_errors)
        look_for_cause(copy, (size_t)size);
    return size > 0 && !fd_write_all(copy->to, copy->chunk, (size_t)size) ? 0 : size;
}

/* Ending a standard stream must not free its number. */
static void end_stream(int fd)
{
    AUTO_FD int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null < 0 || dup2(null, fd) < 0)
        close(fd);
}

/* splice is only for two pipes. With a socket it would wait while holding the pipe's lock. */
static void *copy_stream(void *argument)
{
    struct shim_copy *copy = argument;
    bool splices = !copy->of_errors && is_pipe(copy->from) && is_pipe(copy->to);
    for (ssize_t size = 1; size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));) {
        if (size < 0 && errno == EAGAIN) {
            await_ready(copy->from, POLLIN);
            await_ready(copy->to, POLLOUT);
        }
        size = splices ? splice(copy->from, NULL, copy->to, NULL, CHUNK, 0) : copy_chunk(copy);
    }
    /* A terminal is kept for restoring its modes, and standard error for the last line. */
    if (!isatty(copy->from))
        end_stream(copy->from);
    if (!isatty(copy->to) && !copy->of_errors)
        end_stream(copy->to);
    return NULL;
}

/* The terminal's signals become keys for the remote side. The others must restore its modes. */
static bool enter_raw_mode(struct shim *shim, int master, struct error *error)
{
    static const int handled[] = {SIGWINCH, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&set, handled[i]);
    if (tcgetattr(STDIN_FILENO, &shim->modes) != 0 || sigprocmask(SIG_BLOCK, &set, NULL) != 0 ||
        (shim->signals = signalfd(-1, &set, SFD_CLOEXEC)) < 0)
        return fail_errno(error, "can't use the terminal");
    struct termios raw = shim->modes;
    cfmakeraw(&raw);
    shim->master = master;
    return tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0 ||
           fail_errno(error, "can't use the terminal");
}

static void leave_raw_mode(const struct shim *shim)
{
    if (shim->master >= 0)
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &shim->modes);
}

static bool start_copies(struct shim *shim, struct message *message, struct error *error)
{
    if (message->fd_count != STREAMS || shim->copying)
        return fail(error, "ssh didn't get its streams from the gateway");
    if (shim->options.request.flags & GATEWAY_LOCAL_TERMINAL &&
        !enter_raw_mode(shim, message->fds[STDIN_FILENO], error))
        return false;
    if (shim->options.no_input)
        end_stream(STDIN_FILENO);
    for (int i = 0; i < STREAMS; i++) {
        struct shim_copy *copy = &shim->copies[i];
        copy->from = i == STDIN_FILENO ? i : message->fds[i];
        copy->to = i == STDIN_FILENO ? message->fds[i] : i;
        copy->of_errors = i == STDERR_FILENO;
        if ((errno = pthread_create(&copy->thread, NULL, copy_stream, copy)))
            return fail_errno(error, "ssh can't start a thread");
    }
    shim->copying = true;
    return true;
}

static bool handle_signal(const struct shim *shim, struct error *error)
{
    struct signalfd_siginfo info;
    struct winsize size;
    if (read(shim->signals, &info, sizeof info) != sizeof info || info.ssi_signo != SIGWINCH)
        return fail(error, "ssh was ended by a signal");
    /* If the session has ended, its last message is waiting. */
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0 && ioctl(shim->master, TIOCSWINSZ, &size) == 0)
        (void)!channel_send(shim->connection, GATEWAY_RESIZE, NULL, 0, NULL, 0, error);
    return true;
}

static _Noreturn void finish_session(struct shim *shim, struct cursor *body)
{
    AUTO_BUFFER struct buffer text = {0};
    uint8_t status = cursor_u8(body);
    const char *line = cursor_string(body);
    for (int i = STDOUT_FILENO; shim->copying && i < STREAMS; i++)
        pthread_join(shim->copies[i].thread, NULL);
    leave_raw_mode(shim);
    if (!line && status == GATEWAY_FAILED)
        line = shim->copies[STDERR_FILENO].hint;
    if (line)
        text_add_line(&text, "picket: ", line);
    (void)!fd_write_all(STDERR_FILENO, buffer_text(&text), text.size);
    _exit(status);
}

static bool follow_session(struct shim *shim, struct error *error)
{
    static struct message message;
    for (;;) {
        struct pollfd watched[] = {{shim->connection, POLLIN}, {shim->signals, POLLIN}};
        if (poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR)
            return fail_errno(error, "ssh can't wait for the gateway");
        if (watched[1].revents && !handle_signal(shim, error))
            return false;
        if (!watched[0].revents)
            continue;
        if (channel_receive(shim->connection, true, &message, error) != CHANNEL_MESSAGE)
            return fail(error, "the SSH gateway ended the session");
        if (message.type == GATEWAY_EXIT)
            finish_session(shim, &message.body);
        if (!start_copies(shim, &message, error))
            return false;
    }
}

/* A gateway that is full answers without reading, so a failed send is left for the answer. */
static bool send_request(struct shim *shim, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    struct gateway_request *request = &shim->options.request;
    struct sockaddr_un address = address_of(GATEWAY_SOCKET);
    struct winsize size = {0};
    (void)ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    request->rows = size.ws_row;
    request->columns = size.ws_col;
    gateway_request_encode(request, &body);
    if (body.failed || body.size > CHANNEL_MAX_BODY)
        return fail(error, "the remote command is longer than 64 KiB");
    shim->connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (shim->connection < 0 ||
        connect(shim->connection, (struct sockaddr *)&address, sizeof address) != 0)
        return fail_errno(error, "can't reach the SSH gateway at " GATEWAY_SOCKET);
    (void)!channel_send(shim->connection, GATEWAY_REQUEST, body.data, body.size, NULL, 0, error);
    return true;
}

/* As ssh does, so that no descriptor of ours takes the number of a closed stream. */
static void open_missing_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

bool gateway_shim_run(char *const *arguments, struct error *error)
{
    /* Static, because the threads use it until the process ends. */
    static struct shim shim;
    shim.signals = shim.master = -1;
    open_missing_streams();
    if (!shim_options_read(&shim.options, arguments, error))
        return false;
    if (shim.options.local) {
        execv(SSH_REAL_CLIENT, arguments);
        return fail_errno(error, "can't run ssh");
    }
    (void)signal(SIGPIPE, SIG_IGN);
    bool ran = send_request(&shim, error) && follow_session(&shim, error);
    leave_raw_mode(&shim);
    return ran;
}
