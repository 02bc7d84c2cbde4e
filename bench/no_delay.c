/* Preloaded into plain ssh, this sets TCP_NODELAY from the first byte, as picket does on the
 * connection that it hands to ssh. Without it the login waits for delayed ACKs, which would hide
 * what the gateway costs. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <unistd.h>

int socket(int family, int type, int protocol)
{
    const int on = 1;
    int fd = (int)syscall(SYS_socket, family, type, protocol);
    if (fd >= 0 && (family == AF_INET || family == AF_INET6))
        (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return fd;
}
