#include "launcher/linux/gateway/session/remote.h"

#include "base/fd.h"
#include "launcher/linux/gateway/protocol.h"
#include "launcher/linux/gateway/session/dialer.h"
#include "launcher/linux/gateway/session/guard.h"
#include "launcher/linux/gateway/session/real_ssh.h"
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define STREAMS 3
#define PIPE_SIZE (256 << 10)

/* The streams are picket's own pipes, since ssh makes its descriptors non-blocking. */
struct remote_streams {
    int client[STREAMS], ssh[STREAMS];
    int filtered[2]; /* from the guard to ssh */
};

static bool receive_request(struct ssh_session *session, struct message *message,
                            struct error *error)
{
    if (channel_receive(session_await(session, session->client, -1), true, message, error) !=
        CHANNEL_MESSAGE)
        return false;
    message_release(message);
    const char *problem = message->type == GATEWAY_REQUEST
                              ? gateway_request_decode(&session->request, message->body)
                              : "the gateway expects a request";
    if (!problem)
        return true;
    session_tell_record(
        SESSION_RECORD,
        &(struct record){.verdict = {.kind = KIND_COMMAND, .rule = "ssh.mode", .reason = problem},
                         .subject = "ssh",
                         .action = "ssh"});
    return fail(error, "SSH blocked: %s", problem);
}

static bool open_pipe(int *reading, int *writing)
{
    int ends[2];
    if (!fd_pipe(ends))
        return false;
    *reading = ends[0];
    *writing = ends[1];
    return true;
}

/* A larger pipe only saves time, so the user's budget for pipes may refuse it. */
static bool open_wide_pipe(int *reading, int *writing)
{
    if (!open_pipe(reading, writing))
        return false;
    (void)fcntl(*reading, F_SETPIPE_SZ, PIPE_SIZE);
    return true;
}

/* It is nobody's controlling terminal, so its master can signal no process of the host's. */
static bool open_terminal(const struct gateway_request *request, struct remote_streams *streams)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    int master = streams->client[STDIN_FILENO] = streams->client[STDOUT_FILENO] =
        posix_openpt(flags);
    return master >= 0 && unlockpt(master) == 0 &&
           ioctl(master, TIOCSWINSZ, &(struct winsize){request->rows, request->columns}) == 0 &&
           (streams->ssh[STDIN_FILENO] = streams->ssh[STDOUT_FILENO] =
                ioctl(master, TIOCGPTPEER, flags)) >= 0;
}

static bool open_streams(const struct gateway_request *request, struct remote_streams *streams,
                         struct error *error)
{
    int *client = streams->client, *ssh = streams->ssh;
    bool opened = request->flags & GATEWAY_LOCAL_TERMINAL
                      ? open_terminal(request, streams)
                      : open_wide_pipe(&ssh[STDIN_FILENO], &client[STDIN_FILENO]) &&
                            open_wide_pipe(&client[STDOUT_FILENO], &ssh[STDOUT_FILENO]);
    return (opened && open_pipe(&client[STDERR_FILENO], &ssh[STDERR_FILENO]) &&
            open_pipe(&streams->filtered[0], &streams->filtered[1])) ||
           fail_errno(error, "the SSH gateway can't make its pipes");
}

/* Each jump host's ssh carries the connection to the next hop. Replaces `*socket` with that. */
static bool pass_jump(const struct ssh_session *session, const struct ssh_hop *jump, int errors,
                      int *socket, struct error *error)
{
    int ends[2];
    pid_t pid;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "the SSH gateway can't make a socket");
    AUTO_FD int carried = ends[1];
    AUTO_FD int to_jump = *socket;
    *socket = ends[0];
    const struct ssh_launch launch = {jump, to_jump, {carried, carried, errors}, jump + 1};
    return real_ssh_start(session, &launch, &pid, error);
}

static bool start_remote(const struct ssh_session *session, const struct ssh_hops *hops, pid_t *pid,
                         struct error *error)
{
    const struct ssh_hop *last = &hops->items[hops->count - 1];
    struct remote_streams streams;
    struct guard_order order;
    AUTO_FD int socket = -1;
    const int *ssh = streams.ssh;
    if (!open_streams(&session->request, &streams, error))
        return false;
    const struct guard_pipes pipes = {ssh[STDIN_FILENO], streams.filtered[1], ssh[STDOUT_FILENO],
                                      ssh[STDERR_FILENO]};
    if (!guard_start(session, last, &pipes, &order, error) ||
        !dialer_connect(session, hops->items, &socket, error))
        return false;
    session_tell_record(SESSION_BEGUN, &order.record);
    for (const struct ssh_hop *jump = hops->items; jump < last; jump++)
        if (!pass_jump(session, jump, ssh[STDERR_FILENO], &socket, error))
            return false;
    const struct ssh_launch launch = {last,
                                      socket,
                                      {order.filters ? streams.filtered[0] : ssh[STDIN_FILENO],
                                       ssh[STDOUT_FILENO], ssh[STDERR_FILENO]},
                                      .command = order.command};
    return channel_send(session->client, GATEWAY_STREAMS, NULL, 0, streams.client, STREAMS,
                        error) &&
           real_ssh_start(session, &launch, pid, error);
}

void remote_serve(struct ssh_session *session, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    struct message request;
    struct ssh_hops hops = {0};
    pid_t ssh;
    if (!receive_request(session, &request, error) || !hops_find(session, &hops, error) ||
        !start_remote(session, &hops, &ssh, error))
        return;
    /* The streams' ends belong to the client, the guard and ssh now. */
    session_keep_only(&session->client, 1);
    session->resized = ssh;
    uint8_t status = real_ssh_wait(session, ssh);
    buffer_add_u8(&body, status);
    session_tell(SESSION_ENDED, &body);
    session_end(session, status, NULL);
}
