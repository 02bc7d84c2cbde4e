#include "netns/linux/nflog.h"

#include "base/event.h"
#include "netns/binding.h"
#include "netns/dedup.h"
#include "netns/linux/netlink.h"
#include "netns/linux/nflog_message.h"
#include "netns/linux/port_watch.h"
#include "netns/linux/redirect.h"
#include <errno.h>
#include <netinet/in.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>

enum {
    BATCH = 32,        /* so that a flood of packets can't starve connections */
    COPIED_BYTES = 64, /* the longest IPv4 header, and two ports */
    LOG_CONFIG = NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG,
};

struct nflog {
    const struct services *services;
    const struct fake_ips *fake_ips;
    struct event *readable;
    struct dedup dedup;
};

/* Service discovery sends such packets on its own, and no rule could allow them, so they aren't
 * reported. */
static bool is_multicast_or_broadcast(const struct address *address)
{
    return address->bytes[0] >= (address->family == AF_INET ? 224 : 0xff);
}

static void report_rejected(struct nflog *nflog, const struct packet *packet)
{
    static const struct verdict no_udp = {
        .rule = "network.mode",
        .reason = "only TCP leaves the sandbox",
        .advice = "UDP needs network.mode \"host\", which gives up the filter"};
    struct endpoint target = {.port = packet->destination_port};
    char subject[ENDPOINT_TEXT_SIZE];
    fake_ip_host_at(nflog->fake_ips, &packet->destination, &target.host);
    endpoint_format(&target, subject);
    bool tcp = packet->protocol == IPPROTO_TCP;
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

/* The only loopback packets that are logged are refusals. The rest of 127.0.0.0/8 can't be led to
 * the host, so its refusals need no explanation. */
static void report_packet(struct nflog *nflog, struct cursor bytes)
{
    struct packet packet;
    if (!nflog_message_parse(bytes, &packet) || is_multicast_or_broadcast(&packet.destination))
        return;
    struct address localhost = loopback_address(packet.source.family);
    if (!address_is_loopback(&packet.destination))
        report_rejected(nflog, &packet);
    else if (address_equal(&packet.source, &localhost))
        port_watch_refused(nflog->services->port_watch, packet.source_port);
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
        report_packet(nflog, cursor_over(bytes, (size_t)size));
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    for (int i = 0; i < BATCH && read_one(argument); i++)
        continue;
}

/* A queue that has overflowed fails one read, with ENOBUFS. */
void nflog_drain(struct nflog *nflog)
{
    while (read_one(nflog) || errno == ENOBUFS)
        errno = 0;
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
