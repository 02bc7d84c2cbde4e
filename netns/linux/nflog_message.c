#include "netns/linux/nflog_message.h"

#include <netinet/in.h>
#include <string.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>

#define LOG_PACKET (NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_PACKET)

/* Returns false if the packet is truncated, or is neither TCP nor UDP. */
static bool parse_packet(struct cursor in, struct packet *packet)
{
    const uint8_t *header = in.at;
    if (in.left == 0)
        return false;
    bool four = header[0] >> 4 == 4;
    size_t size = four ? (size_t)(header[0] & 0xf) * 4 : 40;
    cursor_bytes(&in, size);
    packet->source_port = cursor_u16(&in);
    packet->destination_port = cursor_u16(&in);
    if (in.failed || size < 20)
        return false;
    packet->protocol = header[four ? 9 : 6];
    packet->source = packet->destination = (struct address){.family = four ? AF_INET : AF_INET6};
    memcpy(packet->source.bytes, header + (four ? 12 : 8), four ? 4 : 16);
    memcpy(packet->destination.bytes, header + (four ? 16 : 24), four ? 4 : 16);
    return packet->protocol == IPPROTO_TCP || packet->protocol == IPPROTO_UDP;
}

/* Unlike netfilter's own numbers, those of netlink's framing are in the host's order. */
static bool take_struct(struct cursor *in, void *out, size_t size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    if (bytes)
        memcpy(out, bytes, size);
    return bytes != NULL;
}

bool nflog_message_parse(struct cursor in, struct packet *packet)
{
    struct nlmsghdr header;
    struct nlattr attribute;
    if (!take_struct(&in, &header, sizeof header) || header.nlmsg_type != LOG_PACKET)
        return false;
    cursor_bytes(&in, sizeof(struct nfgenmsg));
    while (take_struct(&in, &attribute, sizeof attribute) &&
           attribute.nla_len >= sizeof attribute) {
        size_t size = attribute.nla_len - sizeof attribute;
        struct cursor value = cursor_slice(&in, size);
        if (attribute.nla_type == NFULA_PAYLOAD)
            return parse_packet(value, packet);
        cursor_bytes(&in, -size % NLA_ALIGNTO);
    }
    return false;
}
