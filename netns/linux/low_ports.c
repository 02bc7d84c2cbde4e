#include "netns/linux/low_ports.h"

#include "base/fd.h"
#include "base/text.h"
#include "netns/linux/netlink.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/nsfs.h>
#include <linux/sockios.h>

#define SETTING "/proc/sys/net/ipv4/ip_unprivileged_port_start"

static int write_setting(int user, int network, const char *value)
{
    if (setns(user, CLONE_NEWUSER) != 0 || setns(network, CLONE_NEWNET) != 0)
        return errno;
    AUTO_FD int file = open(SETTING, O_WRONLY | O_CLOEXEC);
    return file >= 0 && fd_write_all(file, value, strlen(value)) ? 0 : errno;
}

/* The sysctl belongs to the network namespace of the process that opens it, so a child enters the
 * sandbox's. The child is cloned without an exit signal, so the rest of the program gets no SIGCHLD
 * for it. Returns an errno, or 0. */
static int lower_limit(int socket, uint16_t port)
{
    char value[8];
    int status;
    AUTO_FD int network = netlink_is_foreign(socket) ? ioctl(socket, SIOCGSKNS) : -1;
    AUTO_FD int user = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
    if (user < 0)
        return errno;
    text_format(value, sizeof value, "%u", port);
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child < 0)
        return errno;
    if (child == 0)
        syscall(SYS_exit, write_setting(user, network, value));
    while (waitpid(child, &status, __WALL) < 0)
        if (errno != EINTR)
            return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

static bool open_ports(void *argument, int fd, struct error *error)
{
    const struct low_ports *ports = argument;
    AUTO_FD int socket = fd;
    int code = socket < 0 ? errno : lower_limit(socket, ports->lowest);
    return !code || sink_fallback(ports->sink, error,
                                  "the command can't listen on port %u (%s); give it one above "
                                  "1023 with -p OUTER:INNER",
                                  ports->lowest, strerror(code));
}

bool low_ports_open(struct low_ports *ports, struct services *services,
                    const struct port_plan *port_plan, struct error *error)
{
    *ports = (struct low_ports){services->sink, IPPORT_RESERVED};
    for (size_t i = 0; i < port_plan->exposed.count; i++)
        if (port_plan->exposed.items[i].inner < ports->lowest)
            ports->lowest = port_plan->exposed.items[i].inner;
    return port_plan->mode == NET_HOST || ports->lowest == IPPORT_RESERVED ||
           setup_add(&services->setup, SOCKET_ROUTE, open_ports, ports, error);
}
