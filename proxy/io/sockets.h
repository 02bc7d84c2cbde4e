/* Socket options, and the socket calls that differ between platforms. */
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

/* Gives a non-blocking descriptor that closes on exec, or -1 with the cause in errno. */
int socket_accept(int listener, struct sockaddr_storage *peer);
/* How much of what was written the kernel has yet to send; 0 if it can't tell. */
size_t socket_unsent(int fd);
/* As send, for bytes that shutdown or close will follow at once: they may share its packet. */
ssize_t socket_send_last(int fd, const void *bytes, size_t size);
/* For a socket or listener whose peers are on this host. Loopback has no congestion, yet BBR would
 * pace it with a timer for each packet. */
void socket_stop_pacing(int fd);
/* Tunes a listener whose clients speak first, and with it the sockets that it gives. `local`: all
 * its clients are on this host. Whatever the system refuses costs only speed. */
void socket_tune_listener(int fd, bool local);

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
