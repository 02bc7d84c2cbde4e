#include "netns/channel.h"

#include "base/fd.h"
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union channel_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

bool channel_open(int pair[2], struct error *error)
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 ||
           fail_errno(error, "can't make a channel to the sandbox");
}

bool channel_send(int channel, uint8_t type, const void *body, size_t size, const int *fds,
                  size_t fd_count, struct error *error)
{
    if (size > CHANNEL_MAX_BODY || fd_count > CHANNEL_MAX_FDS)
        return fail(error, "a message of %zu bytes is too large for the sandbox's channel", size);
    struct iovec parts[] = {{&type, 1}, {(void *)body, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = size ? 2 : 1};
    union channel_control control;
    if (fd_count) {
        memset(&control, 0, sizeof control);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    while (sendmsg(channel, &message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR)
            return fail_errno(error, "can't send on the sandbox's channel");
    return true;
}

/* The control buffer holds at most CHANNEL_MAX_FDS descriptors, so `message->fds` can't
 * overflow. */
static void collect_fds(struct msghdr *header, struct message *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(message->fds + message->fd_count, CMSG_DATA(part), count * sizeof(int));
        message->fd_count += count;
    }
}

enum channel_status channel_receive(int channel, bool wait, struct message *message,
                                    struct error *error)
{
    union channel_control control;
    struct iovec part = {message->storage, sizeof message->storage};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size;
    message->fd_count = 0;
    /* If the peer closed with messages unread, recvmsg fails once with ECONNRESET before it returns
     * what the peer had sent. */
    do
        size = recvmsg(channel, &header, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < 0 && errno == EAGAIN && !wait)
        return CHANNEL_EMPTY;
    if (size < 0) {
        error_set_errno(error, "can't read the sandbox's channel");
        return CHANNEL_BROKEN;
    }
    collect_fds(&header, message);
    if (size == 0 || (header.msg_flags & MSG_TRUNC)) {
        message_release(message);
        error_set(error, "the sandbox's channel %s",
                  size ? "carried too long a message" : "closed");
        return size ? CHANNEL_BROKEN : CHANNEL_CLOSED;
    }
    if (header.msg_flags & MSG_CTRUNC)
        message_release(message);
    message->type = message->storage[0];
    message->body = cursor_over(message->storage + 1, (size_t)size - 1);
    return CHANNEL_MESSAGE;
}

void message_release(struct message *message)
{
    while (message->fd_count)
        fd_close(&message->fds[--message->fd_count]);
}
