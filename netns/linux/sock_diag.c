#include "netns/sock_diag.h"

#include "base/fd.h"
#include "netns/linux/netlink.h"
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

int sock_diag_open(void)
{
    return fd_socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
}

static bool send_request(int fd, unsigned flags, const struct inet_diag_req_v2 *request)
{
    AUTO_BUFFER struct buffer out = {0};
    struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    netlink_close(&out, netlink_open(&out, SOCK_DIAG_BY_FAMILY, flags, request, sizeof *request));
    return !out.failed &&
           sendto(fd, out.data, out.size, 0, (struct sockaddr *)&kernel, sizeof kernel) >= 0;
}

static void visit_entry(const uint8_t *bytes, tcp_visitor *visit, void *context)
{
    struct inet_diag_msg entry;
    memcpy(&entry, bytes, sizeof entry);
    visit(context, &(struct tcp_socket){address_from_bytes(entry.idiag_family, entry.id.idiag_src),
                                        ntohs(entry.id.idiag_sport), ntohs(entry.id.idiag_dport),
                                        entry.idiag_inode, entry.idiag_state == TCP_LISTEN});
}

/* The kernel queues each part of its answer as the one before is read, so this reads until there is
 * nothing left. Returns whether a list came to its end. */
static bool read_answer(int fd, tcp_visitor *visit, void *context)
{
    uint8_t bytes[8192];
    bool done = false;
    for (ssize_t size; (size = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0;) {
        struct nlmsghdr header;
        for (size_t at = 0; at + sizeof header <= (size_t)size;
             at += NLMSG_ALIGN(header.nlmsg_len)) {
            memcpy(&header, bytes + at, sizeof header);
            if (header.nlmsg_len < sizeof header || header.nlmsg_len > (size_t)size - at)
                break;
            done |= header.nlmsg_type == NLMSG_DONE;
            if (header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                header.nlmsg_len >= sizeof header + sizeof(struct inet_diag_msg))
                visit_entry(bytes + at + sizeof header, visit, context);
        }
    }
    return done;
}

bool sock_diag_each(int fd, enum tcp_selection selection, tcp_visitor *visit, void *context)
{
    struct inet_diag_req_v2 request = {
        .sdiag_family = AF_INET,
        .sdiag_protocol = IPPROTO_TCP,
        .idiag_states = selection == TCP_LISTENERS ? 1U << TCP_LISTEN : (2U << TCP_CLOSING) - 1};
    if (!send_request(fd, NLM_F_DUMP, &request) || !read_answer(fd, visit, context))
        return false;
    request.sdiag_family = AF_INET6;
    if (send_request(fd, NLM_F_DUMP, &request))
        read_answer(fd, visit, context); /* the kernel may have no IPv6 */
    return true;
}

static bool join_groups(int fd, uint32_t groups)
{
    struct sockaddr_nl own;
    socklen_t size = sizeof own;
    if (getsockname(fd, (struct sockaddr *)&own, &size) != 0)
        return false;
    own.nl_groups = groups;
    return bind(fd, (struct sockaddr *)&own, sizeof own) == 0;
}

bool sock_diag_subscribe_to_closes(int fd)
{
    return join_groups(fd, 1U << (SKNLGRP_INET_TCP_DESTROY - 1) |
                               1U << (SKNLGRP_INET6_TCP_DESTROY - 1));
}

void sock_diag_unsubscribe(int fd)
{
    char byte;
    (void)join_groups(fd, 0);
    while (recv(fd, &byte, sizeof byte, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
        continue;
}

static void take_inode(void *inode, const struct tcp_socket *socket)
{
    *(uint32_t *)inode = socket->inode;
}

uint32_t sock_diag_inode(int fd, int protocol, struct socket_end own, struct socket_end peer)
{
    /* For UDP the kernel takes the two ends the other way round. */
    const struct socket_end *source = protocol == IPPROTO_UDP ? &peer : &own;
    const struct socket_end *destination = protocol == IPPROTO_UDP ? &own : &peer;
    struct inet_diag_req_v2 request = {
        .sdiag_family = (uint8_t)own.address.family,
        .sdiag_protocol = (uint8_t)protocol,
        .id = {htons(source->port), htons(destination->port),
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    memcpy(request.id.idiag_src, source->address.bytes, sizeof request.id.idiag_src);
    memcpy(request.id.idiag_dst, destination->address.bytes, sizeof request.id.idiag_dst);
    uint32_t inode = 0;
    if (send_request(fd, 0, &request))
        read_answer(fd, take_inode, &inode);
    return inode;
}
