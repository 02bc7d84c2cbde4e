#include "netns/linux/redirect.h"

#include "netns/binding.h"
#include "netns/fake_ip.h"
#include "netns/linux/netlink.h"
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netlink.h>

#define TABLE "picket"
/* Unassigned and privileged, so that nothing listens there and a connection is refused. */
#define CLOSED_PORT 4

enum packet_end {
    SOURCE,
    DESTINATION
};

/* The state of writing one nftables table. Neither rules nor expressions nest, so one start offset
 * for each is enough. */
struct writer {
    struct buffer *out;
    sa_family_t family;
    const char *chain; /* named for its type */
    size_t rule, expressions;
    size_t expression, operands;
};

static size_t open_object(const struct writer *writer, unsigned type, unsigned flags)
{
    return netfilter_open(writer->out, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE | flags,
                          writer->family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6, 0);
}

static void open_rule(struct writer *writer)
{
    writer->rule = open_object(writer, NFT_MSG_NEWRULE, NLM_F_APPEND);
    attribute_add_text(writer->out, NFTA_RULE_TABLE, TABLE);
    attribute_add_text(writer->out, NFTA_RULE_CHAIN, writer->chain);
    writer->expressions = attribute_open(writer->out, NFTA_RULE_EXPRESSIONS);
}

static void close_rule(const struct writer *writer)
{
    attribute_close(writer->out, writer->expressions);
    netlink_close(writer->out, writer->rule);
}

static void open_expression(struct writer *writer, const char *name)
{
    writer->expression = attribute_open(writer->out, NFTA_LIST_ELEM);
    attribute_add_text(writer->out, NFTA_EXPR_NAME, name);
    writer->operands = attribute_open(writer->out, NFTA_EXPR_DATA);
}

static void close_expression(const struct writer *writer)
{
    attribute_close(writer->out, writer->operands);
    attribute_close(writer->out, writer->expression);
}

static void add_value(const struct writer *writer, unsigned type, const void *bytes, size_t size)
{
    size_t data = attribute_open(writer->out, type);
    attribute_add(writer->out, NFTA_DATA_VALUE, bytes, size);
    attribute_close(writer->out, data);
}

static void add_comparison(struct writer *writer, unsigned operation, const void *bytes,
                           size_t size)
{
    open_expression(writer, "cmp");
    attribute_add_u32(writer->out, NFTA_CMP_SREG, NFT_REG_1);
    attribute_add_u32(writer->out, NFTA_CMP_OP, operation);
    add_value(writer, NFTA_CMP_DATA, bytes, size);
    close_expression(writer);
}

static void load_payload(struct writer *writer, uint32_t base, uint32_t offset, uint32_t size)
{
    open_expression(writer, "payload");
    attribute_add_u32(writer->out, NFTA_PAYLOAD_DREG, NFT_REG_1);
    attribute_add_u32(writer->out, NFTA_PAYLOAD_BASE, base);
    attribute_add_u32(writer->out, NFTA_PAYLOAD_OFFSET, offset);
    attribute_add_u32(writer->out, NFTA_PAYLOAD_LEN, size);
    close_expression(writer);
}

/* In both families' headers the destination comes right behind the source. */
static void load_address(struct writer *writer, enum packet_end end, uint32_t size)
{
    uint32_t offset = writer->family == AF_INET
                          ? (uint32_t)offsetof(struct iphdr, saddr) + 4 * end
                          : (uint32_t)offsetof(struct ip6_hdr, ip6_src) + 16 * end;
    load_payload(writer, NFT_PAYLOAD_NETWORK_HEADER, offset, size);
}

static void match_fake_ips(struct writer *writer)
{
    _Static_assert(FAKE_IP_PREFIX_BITS == 15, "two values of the first two bytes");
    struct address own = own_address(AF_INET);
    uint8_t last[] = {own.bytes[0], own.bytes[1] | 1};
    load_address(writer, DESTINATION, sizeof last);
    add_comparison(writer, NFT_CMP_GTE, own.bytes, sizeof last);
    add_comparison(writer, NFT_CMP_LTE, last, sizeof last);
}

static void match_tcp(struct writer *writer)
{
    uint8_t tcp = IPPROTO_TCP;
    open_expression(writer, "meta");
    attribute_add_u32(writer->out, NFTA_META_DREG, NFT_REG_1);
    attribute_add_u32(writer->out, NFTA_META_KEY, NFT_META_L4PROTO);
    close_expression(writer);
    add_comparison(writer, NFT_CMP_EQ, &tcp, sizeof tcp);
}

static void redirect_tcp(struct writer *writer, uint16_t port)
{
    match_tcp(writer);
    port = htons(port);
    open_expression(writer, "immediate");
    attribute_add_u32(writer->out, NFTA_IMMEDIATE_DREG, NFT_REG_1);
    add_value(writer, NFTA_IMMEDIATE_DATA, &port, sizeof port);
    close_expression(writer);
    open_expression(writer, "redir");
    attribute_add_u32(writer->out, NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1);
    close_expression(writer);
}

static void add_verdict(struct writer *writer, uint32_t code)
{
    open_expression(writer, "immediate");
    attribute_add_u32(writer->out, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
    size_t data = attribute_open(writer->out, NFTA_IMMEDIATE_DATA);
    size_t verdict = attribute_open(writer->out, NFTA_DATA_VERDICT);
    attribute_add_u32(writer->out, NFTA_VERDICT_CODE, code);
    attribute_close(writer->out, verdict);
    attribute_close(writer->out, data);
    close_expression(writer);
}

/* Accepts destinations that share the address's first `size` bytes. */
static void add_accept_rule(struct writer *writer, struct address address, uint32_t size)
{
    open_rule(writer);
    load_address(writer, DESTINATION, size);
    add_comparison(writer, NFT_CMP_EQ, address.bytes, size);
    add_verdict(writer, NF_ACCEPT);
    close_rule(writer);
}

static void add_redirect_rule(struct writer *writer, uint16_t redirect_port, bool every_address)
{
    if (!every_address && writer->family != AF_INET)
        return;
    open_rule(writer);
    if (!every_address)
        match_fake_ips(writer);
    redirect_tcp(writer, redirect_port);
    close_rule(writer);
}

static void add_log(struct writer *writer)
{
    uint16_t group = htons(REDIRECT_LOG_GROUP);
    open_expression(writer, "log");
    attribute_add(writer->out, NFTA_LOG_GROUP, &group, sizeof group);
    close_expression(writer);
}

static void add_log_rule(struct writer *writer)
{
    open_rule(writer);
    add_log(writer);
    close_rule(writer);
}

/* Dropping a datagram makes send() fail, but TCP would retry a dropped SYN for minutes. So TCP is
 * redirected to a closed port, which refuses it at once. */
static void add_refusal_rules(struct writer *writer)
{
    open_rule(writer);
    redirect_tcp(writer, CLOSED_PORT);
    close_rule(writer);
    open_rule(writer);
    add_verdict(writer, NF_DROP);
    close_rule(writer);
}

static void add_table(const struct writer *writer)
{
    size_t table = open_object(writer, NFT_MSG_NEWTABLE, 0);
    attribute_add_text(writer->out, NFTA_TABLE_NAME, TABLE);
    netlink_close(writer->out, table);
}

static void add_chain(const struct writer *writer, int priority)
{
    size_t chain = open_object(writer, NFT_MSG_NEWCHAIN, NLM_F_ACK);
    attribute_add_text(writer->out, NFTA_CHAIN_TABLE, TABLE);
    attribute_add_text(writer->out, NFTA_CHAIN_NAME, writer->chain);
    attribute_add_text(writer->out, NFTA_CHAIN_TYPE, writer->chain);
    size_t hook = attribute_open(writer->out, NFTA_CHAIN_HOOK);
    attribute_add_u32(writer->out, NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
    attribute_add_u32(writer->out, NFTA_HOOK_PRIORITY, (uint32_t)priority);
    attribute_close(writer->out, hook);
    netlink_close(writer->out, chain);
}

static void flush_chain(const struct writer *writer)
{
    size_t message = netfilter_open(writer->out, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_DELRULE, 0,
                                    writer->family == AF_INET ? NFPROTO_IPV4 : NFPROTO_IPV6, 0);
    attribute_add_text(writer->out, NFTA_RULE_TABLE, TABLE);
    attribute_add_text(writer->out, NFTA_RULE_CHAIN, writer->chain);
    netlink_close(writer->out, message);
}

static void add_family(struct buffer *out, sa_family_t family, const struct redirect *redirect)
{
    struct writer writer = {.out = out, .family = family, .chain = "nat"};
    bool four = family == AF_INET;
    add_table(&writer);
    add_chain(&writer, NF_IP_PRI_NAT_DST);
    if (redirect->replaces)
        flush_chain(&writer);
    add_accept_rule(&writer, loopback_address(family), four ? 1 : 16);
    add_accept_rule(&writer, own_address(family), four ? 4 : 16);
    add_redirect_rule(&writer, four ? redirect->port4 : redirect->port6, redirect->every_address);
    if (redirect->log)
        add_log_rule(&writer);
    add_refusal_rules(&writer);
}

static void add_batch_mark(struct buffer *out, unsigned type)
{
    netlink_close(out, netfilter_open(out, type, 0, NFPROTO_UNSPEC, NFNL_SUBSYS_NFTABLES));
}

bool redirect_install(int fd, const struct redirect *redirect)
{
    AUTO_BUFFER struct buffer out = {0};
    add_batch_mark(&out, NFNL_MSG_BATCH_BEGIN);
    add_family(&out, AF_INET, redirect);
    if (redirect->port6)
        add_family(&out, AF_INET6, redirect);
    add_batch_mark(&out, NFNL_MSG_BATCH_END);
    return netlink_commit(fd, &out);
}

/* Loads bytes of the TCP header. */
static void load_tcp_field(struct writer *writer, uint32_t offset, uint32_t size)
{
    load_payload(writer, NFT_PAYLOAD_TRANSPORT_HEADER, offset, size);
}

static void match_loopback(struct writer *writer)
{
    struct address loopback = loopback_address(writer->family);
    uint32_t size = writer->family == AF_INET ? 1 : 16;
    for (enum packet_end end = SOURCE; end <= DESTINATION; end++) {
        load_address(writer, end, size);
        add_comparison(writer, NFT_CMP_EQ, loopback.bytes, size);
    }
}

/* A closed port answers a SYN with RST and ACK, and a sequence number of 0. Any other packet leaves
 * the rule at its first comparison. */
static void add_closed_port_rule(struct writer *writer)
{
    const uint8_t flags = TH_RST | TH_ACK;
    const uint32_t sequence = 0;
    open_rule(writer);
    load_tcp_field(writer, offsetof(struct tcphdr, th_flags), sizeof flags);
    add_comparison(writer, NFT_CMP_EQ, &flags, sizeof flags);
    match_tcp(writer);
    load_tcp_field(writer, offsetof(struct tcphdr, th_seq), sizeof sequence);
    add_comparison(writer, NFT_CMP_EQ, &sequence, sizeof sequence);
    match_loopback(writer);
    add_log(writer);
    close_rule(writer);
}

/* A redirected connection has the sandbox's own address at one end, so it stays tracked. */
static void add_untracked(struct buffer *out, sa_family_t family, bool log)
{
    struct writer writer = {.out = out, .family = family, .chain = "filter"};
    add_chain(&writer, NF_IP_PRI_RAW);
    if (log)
        add_closed_port_rule(&writer);
    open_rule(&writer);
    match_loopback(&writer);
    open_expression(&writer, "notrack");
    close_expression(&writer);
    close_rule(&writer);
}

bool redirect_untrack_loopback(int fd, bool ipv6, bool log)
{
    AUTO_BUFFER struct buffer out = {0};
    add_batch_mark(&out, NFNL_MSG_BATCH_BEGIN);
    add_untracked(&out, AF_INET, log);
    if (ipv6)
        add_untracked(&out, AF_INET6, log);
    add_batch_mark(&out, NFNL_MSG_BATCH_END);
    return netlink_commit(fd, &out);
}

bool redirect_origin(int client, sa_family_t family, struct address *address, uint16_t *port)
{
    struct sockaddr_storage origin;
    socklen_t size = sizeof origin;
    /* The option has the same number in both families. */
    return getsockopt(client, family == AF_INET ? SOL_IP : SOL_IPV6, SO_ORIGINAL_DST, &origin,
                      &size) == 0 &&
           address_from_socket(address, port, (struct sockaddr *)&origin);
}
