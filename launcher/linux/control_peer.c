#include "launcher/linux/control_peer.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refuse_stranger(struct error *error)
{
    error_set(error, "the other end belongs to another user, or one of the two is in a sandbox or "
                     "a container");
    error->code = EPERM;
    return false;
}

static bool report_gone(struct error *error)
{
    error_set(error, "the other end has gone");
    error->code = ECONNREFUSED;
    return false;
}

static bool check_namespaces(const struct control_peer *peer, struct error *error)
{
    static const char *const own[] = {"/proc/self/ns/user", "/proc/self/ns/pid",
                                      "/proc/self/ns/mnt"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        struct stat ours, theirs;
        if (stat(own[i], &ours) != 0)
            return fail_errno(error, "can't read %s", own[i]);
        if (fstatat(peer->folder, own[i] + strlen("/proc/self/"), &theirs, 0) != 0)
            return errno == ENOENT || errno == ESRCH ? report_gone(error) : refuse_stranger(error);
        if (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)
            return refuse_stranger(error);
    }
    return true;
}

/* The kernel gives process IDs as this PID namespace has them, and /proc may be another's. */
static bool proc_is_ours(void)
{
    char link[16] = "", own[16];
    text_format(own, sizeof own, "%d", (int)getpid());
    return readlink("/proc/self", link, sizeof link - 1) > 0 && text_equal(link, own);
}

bool control_peer_open(struct control_peer *peer, int connection, struct error *error)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    char path[32];
    *peer = (struct control_peer){.folder = -1};
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0 ||
        !fd_set_option(connection, SOL_SOCKET, SO_PASSCRED, 1) ||
        getrandom(&peer->nonce, sizeof peer->nonce, 0) != sizeof peer->nonce)
        return fail_errno(error, "can't tell who is at the other end");
    if (credentials.uid != geteuid() || credentials.pid <= 0 || !proc_is_ours())
        return refuse_stranger(error);
    peer->pid = credentials.pid;
    text_format(path, sizeof path, "/proc/%d", (int)peer->pid);
    peer->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (peer->folder < 0)
        return errno == ENOENT ? report_gone(error) : fail_errno(error, "can't open %s", path);
    return check_namespaces(peer, error);
}

bool control_peer_greet(const struct control_peer *peer, int connection, uint64_t echo)
{
    struct control_greeting greeting = {peer->nonce, echo};
    return TEMP_FAILURE_RETRY(send(connection, &greeting, sizeof greeting, MSG_NOSIGNAL)) ==
           sizeof greeting;
}

bool control_peer_verify(const struct control_peer *peer, int connection,
                         struct control_greeting *greeting, struct error *error)
{
    struct ucred sender;
    /* There is no room for descriptors, so the kernel closes any that were sent. */
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof sender)];
    } control = {0};
    struct iovec part = {greeting, sizeof *greeting};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    if (size < 0 && errno == EAGAIN)
        return fail(error, "the other end doesn't answer; it may be suspended");
    if (size <= 0)
        return report_gone(error);
    memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
    if (size != sizeof *greeting || control.header.cmsg_type != SCM_CREDENTIALS ||
        sender.pid != peer->pid || sender.uid != geteuid() || greeting->echo != peer->nonce)
        return refuse_stranger(error);
    return check_namespaces(peer, error) &&
           (fd_set_option(connection, SOL_SOCKET, SO_PASSCRED, 0) ||
            fail_errno(error, "can't set up the connection"));
}

void control_peer_close(struct control_peer *peer)
{
    fd_close(&peer->folder);
}
