#include "netns/linux/nflog.h"

#include "base/event.h"
#include "netns/dedup.h"
#include "netns/linux/netlink.h"
#include "netns/linux/redirect.h"
#include <netinet/in.h>
#include <string.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>

enum {
    BATCH = 32,        /* so that a flood of packets can't starve connections */
    COPIED_BYTES = 64, /* the longest IPv4 header, and two ports */
    LOG_PACKET = NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_PACKET,
    LOG_CONFIG = NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG,
};

struct nflog {
    const struct services *services;
    const struct fake_ips *fake_ips;
    struct event *readable;
    struct dedup dedup;
};

/* Returns false if the packet is truncated, or is neither TCP nor UDP. */
static bool packet_destination(struct cursor packet, uint8_t *protocol, struct address *address,
                               uint16_t *port)
{
    const uint8_t *header = packet.at;
    if (packet.left == 0)
        return false;
    bool four = header[0] >> 4 == 4;
    size_t size = four ? (size_t)(header[0] & 0xf) * 4 : 40;
    cursor_bytes(&packet, size + sizeof *port);
    *port = cursor_u16(&packet);
    if (packet.failed || size < 20)
        return false;
    *protocol = header[four ? 9 : 6];
    *address = (struct address){.family = four ? AF_INET : AF_INET6};
    memcpy(address->bytes, header + (four ? 16 : 24), four ? 4 : 16);
    return *protocol == IPPROTO_TCP || *protocol == IPPROTO_UDP;
}

/* Service discovery sends such packets on its own, and no rule could allow them, so they aren't
 * reported. */
static bool is_multicast_or_broadcast(const struct address *address)
{
    return address->bytes[0] >= (address->family == AF_INET ? 224 : 0xff);
}

static void report_packet(struct nflog *nflog, struct cursor packet)
{
    static const struct verdict no_udp = {
        .rule = "network.mode",
        .reason = "only TCP leaves the sandbox",
        .advice = "UDP needs network.mode \"host\", which gives up the filter"};
    uint8_t protocol;
    struct address address;
    struct endpoint target;
    char subject[ENDPOINT_TEXT_SIZE];
    if (!packet_destination(packet, &protocol, &address, &target.port) ||
        is_multicast_or_broadcast(&address))
        return;
    fake_ip_host_at(nflog->fake_ips, &address, &target.host);
    endpoint_format(&target, subject);
    bool tcp = protocol == IPPROTO_TCP;
    struct record record = {.layer = LAYER_TCP,
                            .verdict = tcp ? net_check(nflog->services->ruleset->network, &target)
                                           : no_udp,
                            .subject = subject,
                            .value = target.host.text,
                            .action = tcp ? "CONNECT" : "UDP",
                            .host = target.host.text,
                            .port = target.port};
    if (record.verdict.outcome == VERDICT_DENY && (tcp || !dedup_seen(&nflog->dedup, subject)))
        sink_record(nflog->services->sink, &record);
}

/* Unlike netfilter's own numbers, those of netlink's framing are in the host's order. */
static bool take_struct(struct cursor *in, void *out, size_t size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    if (bytes)
        memcpy(out, bytes, size);
    return bytes != NULL;
}

static void read_message(struct nflog *nflog, struct cursor in)
{
    struct nlmsghdr header;
    struct nlattr attribute;
    if (!take_struct(&in, &header, sizeof header) || header.nlmsg_type != LOG_PACKET)
        return;
    cursor_bytes(&in, sizeof(struct nfgenmsg));
    while (take_struct(&in, &attribute, sizeof attribute) &&
           attribute.nla_len >= sizeof attribute) {
        size_t size = attribute.nla_len - sizeof attribute;
        struct cursor value = cursor_slice(&in, size);
        if (attribute.nla_type == NFULA_PAYLOAD) {
            report_packet(nflog, value);
            return;
        }
        cursor_bytes(&in, -size % NLA_ALIGNTO);
    }
}

/* False once there is nothing more to read. */
static bool read_one(struct nflog *nflog)
{
    uint8_t bytes[1024];
    struct sockaddr_nl sender = {0};
    socklen_t sender_size = sizeof sender;
    ssize_t size = recvfrom(event_get_fd(nflog->readable), bytes, sizeof bytes, MSG_DONTWAIT,
                            (struct sockaddr *)&sender, &sender_size);
    if (size > 0 && sender.nl_pid == 0)
        read_message(nflog, cursor_over(bytes, (size_t)size));
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    for (int i = 0; i < BATCH && read_one(argument); i++)
        continue;
}

static bool subscribe(int fd)
{
    AUTO_BUFFER struct buffer out = {0};
    struct nfulnl_msg_config_cmd command = {NFULNL_CFG_CMD_BIND};
    struct nfulnl_msg_config_mode mode = {htonl(COPIED_BYTES), NFULNL_COPY_PACKET};
    size_t message = netfilter_open(&out, LOG_CONFIG, NLM_F_ACK, AF_UNSPEC, REDIRECT_LOG_GROUP);
    attribute_add(&out, NFULA_CFG_CMD, &command, sizeof command);
    attribute_add(&out, NFULA_CFG_MODE, &mode, sizeof mode);
    attribute_add_u32(&out, NFULA_CFG_QTHRESH, 1); /* one packet to a datagram, at once */
    netlink_close(&out, message);
    return netlink_commit(fd, &out);
}

struct nflog *nflog_new(const struct services *services, const struct fake_ips *fake_ips, int fd)
{
    struct nflog *nflog = malloc(sizeof *nflog);
    if (!nflog)
        return NULL;
    *nflog = (struct nflog){.services = services, .fake_ips = fake_ips};
    nflog->readable = event_new(services->base, fd, EV_READ | EV_PERSIST, on_readable, nflog);
    if (nflog->readable && subscribe(fd) && event_add(nflog->readable, NULL) == 0)
        return nflog;
    nflog_free(nflog);
    return NULL;
}

void nflog_free(struct nflog *nflog)
{
    if (!nflog)
        return;
    event_release(&nflog->readable);
    free(nflog);
}
