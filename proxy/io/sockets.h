/* Socket options, and the socket calls that differ between platforms. */
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* Returns a non-blocking, close-on-exec descriptor, or -1 with errno set. */
int socket_accept(int listener, struct sockaddr_storage *peer);
/* Returns how many written bytes the kernel has not sent yet, or 0 if that is unknown. */
size_t socket_unsent(int fd);
/* Like send, for the last bytes before a shutdown or close. The FIN may then go in the same
 * packet. */
ssize_t socket_send_last(int fd, const void *bytes, size_t size);
/* Acknowledges what has arrived at once. A peer that uses Nagle's algorithm holds its next write
 * until then, so a delayed acknowledgement would stall it for 40 ms. */
void socket_acknowledge(int fd);
/* Turns TCP pacing off for a socket or listener whose peers are on this host. Loopback has no
 * congestion, but BBR would still set a timer for each packet. */
void socket_stop_pacing(int fd);
/* Tunes a listener whose clients speak first; accepted sockets inherit the options. `local` says
 * that all its clients are on this host. Failures are ignored, since they cost only speed. */
void socket_tune_listener(int fd, bool local);

/* Returns how many received bytes are waiting to be read, or 0 if that is unknown. */
static inline size_t socket_unread(int fd)
{
    int size = 0;
    return ioctl(fd, FIONREAD, &size) == 0 && size > 0 ? (size_t)size : 0;
}

/* Turns Nagle's algorithm off. The relay writes what it reads, so batching would only add latency.
 * It fails, harmlessly, on a socket that isn't TCP. */
static inline void socket_no_delay(int fd)
{
    const int on = 1;
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/* Makes close send a reset, so that the peer sees a failure and not the end of the data. */
static inline void socket_reset_on_close(int fd)
{
    const struct linger at_once = {.l_onoff = 1};
    (void)setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}
