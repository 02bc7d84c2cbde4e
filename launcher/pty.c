#include "launcher/pty.h"

#include "base/event.h"
#include "base/fd.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* This covers more than a pty's buffer, and ends a drain even if the command keeps writing. */
#define DRAIN_ROUNDS 64

/* One direction of the relay. It reads only when its buffer is empty, which gives backpressure. */
struct pty_flow {
    int from, to;
    struct event *readable, *writable;
    bool wanted;
    size_t start, end;
    char bytes[4096];
};

struct pty {
    const struct terminal *outer;
    int outer_fd; /* reopened, so that O_NONBLOCK doesn't affect other processes */
    int master, slave;
    struct pty_flow keys, output;
    struct event *foreground_check;
    struct termios cooked;
    bool raw;
};

static void flow_watch(struct pty_flow *flow)
{
    bool holding = flow->start < flow->end;
    if (holding)
        event_add(flow->writable, NULL);
    if (flow->wanted && !holding)
        event_add(flow->readable, NULL);
    else
        event_del(flow->readable);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    struct pty_flow *flow = argument;
    (void)fd, (void)what;
    ssize_t size = write(flow->to, flow->bytes + flow->start, flow->end - flow->start);
    if (size >= 0)
        flow->start += (size_t)size;
    else if (errno != EAGAIN && errno != EINTR)
        flow->start = flow->end; /* the terminal has hung up */
    flow_watch(flow);
}

static bool flow_fill(struct pty_flow *flow)
{
    ssize_t size = read(flow->from, flow->bytes, sizeof flow->bytes);
    flow->start = 0;
    flow->end = size > 0 ? (size_t)size : 0;
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        flow->wanted = false;
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    if (flow_fill(argument))
        on_writable(fd, what, argument);
    else
        flow_watch(argument);
}

static bool flow_open(struct pty_flow *flow, struct event_base *base, int from, int to)
{
    flow->from = from;
    flow->to = to;
    flow->readable = event_new(base, from, EV_READ | EV_PERSIST, on_readable, flow);
    flow->writable = event_new(base, to, EV_WRITE, on_writable, flow);
    return flow->readable && flow->writable;
}

static void flow_drain(struct pty_flow *flow)
{
    for (int round = 0; round < DRAIN_ROUNDS; round++) {
        bool written = fd_write_all(flow->to, flow->bytes + flow->start, flow->end - flow->start);
        flow->start = flow->end;
        if (!written || (round + 1 < DRAIN_ROUNDS && !flow_fill(flow)))
            break;
    }
    flow_watch(flow);
}

void pty_resize(const struct pty *pty)
{
    struct winsize size;
    if (ioctl(pty->outer_fd, TIOCGWINSZ, &size) == 0)
        ioctl(pty->master, TIOCSWINSZ, &size);
}

void pty_pause(struct pty *pty)
{
    flow_drain(&pty->output);
    event_del(pty->foreground_check);
    pty->keys.wanted = false;
    flow_watch(&pty->keys);
    if (pty->raw && terminal_is_ours(pty->outer))
        tcsetattr(pty->outer_fd, TCSADRAIN, &pty->cooked);
    pty->raw = false;
}

void pty_resume(struct pty *pty)
{
    pty_resize(pty);
    pty->keys.wanted = terminal_is_ours(pty->outer);
    flow_watch(&pty->keys);
    if (!pty->keys.wanted) {
        /* `fg` sends no signal to a job that is running. */
        event_add(pty->foreground_check, &(struct timeval){.tv_usec = 100000});
    } else if (pty->raw || tcgetattr(pty->outer_fd, &pty->cooked) == 0) {
        struct termios raw = pty->cooked;
        cfmakeraw(&raw);
        if (!pty->outer->interactive)
            raw.c_oflag = pty->cooked.c_oflag;
        pty->raw = tcsetattr(pty->outer_fd, TCSADRAIN, &raw) == 0;
    }
}

static void on_foreground_check(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    pty_resume(argument);
}

static bool open_host_pty(void *argument, int *master, int *slave)
{
    char name[PATH_MAX];
    (void)argument;
    *master = posix_openpt(O_RDWR | O_NOCTTY);
    if (*master < 0 || !fd_close_on_exec(*master, true) || grantpt(*master) != 0 ||
        unlockpt(*master) != 0 || ptsname_r(*master, name, sizeof name) != 0)
        return false;
    *slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return *slave >= 0;
}

/* The terminal is opened by its own name if possible, because macOS can't poll /dev/tty. */
static bool reopen_outer(struct pty *pty, int input)
{
    char name[PATH_MAX];
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK;
    if (pty->outer->interactive && ttyname_r(input, name, sizeof name) == 0)
        pty->outer_fd = open(name, flags);
    if (pty->outer_fd < 0)
        pty->outer_fd = open("/dev/tty", flags);
    return pty->outer_fd >= 0;
}

/* In a pipeline, other programs write to the outer terminal too. So that one goes on translating
 * line ends, and the inner one doesn't. Its modes may be a pager's, so they are not copied. */
static bool set_first_modes(const struct pty *pty)
{
    struct termios modes = pty->outer->modes;
    if (pty->outer->interactive)
        return !pty->outer->known || tcsetattr(pty->slave, TCSANOW, &modes) == 0;
    if (tcgetattr(pty->slave, &modes) != 0)
        return false;
    modes.c_oflag &= ~(tcflag_t)OPOST;
    return tcsetattr(pty->slave, TCSANOW, &modes) == 0;
}

static void pty_free(struct pty *pty)
{
    struct event *events[] = {pty->keys.readable, pty->keys.writable, pty->output.readable,
                              pty->output.writable, pty->foreground_check};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        event_release(&events[i]);
    fd_close(&pty->outer_fd);
    fd_close(&pty->master);
    fd_close(&pty->slave);
    free(pty);
}

struct pty *pty_open(struct event_base *base, const struct terminal *outer, pty_opener *opener,
                     void *argument, struct sandbox_process *process, struct error *error)
{
    struct pty *pty = allocate(sizeof *pty, error);
    if (!pty)
        return NULL;
    *pty = (struct pty){.outer = outer, .outer_fd = -1, .master = -1, .slave = -1};
    pty->foreground_check = evtimer_new(base, on_foreground_check, pty);
    if (!pty->foreground_check || !reopen_outer(pty, process->streams[0]) ||
        !(opener ? opener : open_host_pty)(argument, &pty->master, &pty->slave) ||
        !fd_nonblocking(pty->master) || !set_first_modes(pty) ||
        !flow_open(&pty->keys, base, pty->outer_fd, pty->master) ||
        !flow_open(&pty->output, base, pty->master, pty->outer_fd)) {
        error_set_errno(error, "can't make a pseudo-terminal for the command");
        pty_free(pty);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(process->streams); i++)
        if (opener ? tcgetpgrp(process->streams[i]) >= 0 : isatty(process->streams[i]))
            process->streams[i] = pty->slave;
    process->terminal = pty->slave;
    process->foreground = outer->interactive;
    pty->output.wanted = true;
    flow_watch(&pty->output);
    pty_resize(pty);
    if (process->foreground)
        event_active(pty->foreground_check, EV_TIMEOUT, 0);
    return pty;
}

void pty_close(struct pty *pty)
{
    if (!pty)
        return;
    pty_pause(pty);
    pty_free(pty);
}

void pty_copy_ends(const struct pty *pty, int *master, int *outer)
{
    *master = fcntl(pty->master, F_DUPFD_CLOEXEC, 0);
    *outer = fcntl(pty->outer_fd, F_DUPFD_CLOEXEC, 0);
}

int pty_terminal(const struct pty *pty)
{
    return pty->slave;
}
