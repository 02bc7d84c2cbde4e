#include "netns/linux/routes.h"

#include "netns/fake_ip.h"
#include "netns/linux/netlink.h"

#include <linux/rtnetlink.h>

enum {
    LOOPBACK_INDEX = 1, /* in every network namespace */
    CREATE = NLM_F_CREATE | NLM_F_EXCL | NLM_F_ACK,
};

bool routes_add_address(int fd, sa_family_t family)
{
    AUTO_BUFFER struct buffer out = {0};
    struct address own = own_address(family);
    bool four = family == AF_INET;
    struct ifaddrmsg header = {.ifa_family = (uint8_t)family,
                               .ifa_prefixlen = four ? FAKE_IP_PREFIX_BITS : 128,
                               .ifa_flags = four ? 0 : IFA_F_NODAD,
                               .ifa_index = LOOPBACK_INDEX};
    size_t message = netlink_open(&out, RTM_NEWADDR, CREATE, &header, sizeof header);
    attribute_add(&out, IFA_LOCAL, own.bytes, four ? 4 : 16);
    netlink_close(&out, message);
    return netlink_commit(fd, &out);
}

bool routes_add_default(int fd, sa_family_t family)
{
    AUTO_BUFFER struct buffer out = {0};
    uint32_t device = LOOPBACK_INDEX;
    /* IPv6 takes an ordinary route through loopback to mean "unreachable". */
    struct rtmsg header = {.rtm_family = (uint8_t)family,
                           .rtm_table = RT_TABLE_MAIN,
                           .rtm_protocol = RTPROT_STATIC,
                           .rtm_scope = RT_SCOPE_LINK,
                           .rtm_type = family == AF_INET ? RTN_UNICAST : RTN_LOCAL};
    size_t message = netlink_open(&out, RTM_NEWROUTE, CREATE, &header, sizeof header);
    attribute_add(&out, RTA_OIF, &device, sizeof device);
    netlink_close(&out, message);
    return netlink_commit(fd, &out);
}
