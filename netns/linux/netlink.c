#include "netns/linux/netlink.h"

#include "base/fd.h"
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <linux/sockios.h>

static void add_aligned(struct buffer *out, const void *bytes, size_t size)
{
    static const char zeros[NLA_ALIGNTO];
    buffer_add(out, bytes, size);
    buffer_add(out, zeros, -size % NLA_ALIGNTO);
}

size_t netlink_open(struct buffer *out, unsigned type, unsigned flags, const void *header,
                    size_t size)
{
    size_t start = out->size;
    struct nlmsghdr message = {.nlmsg_type = (uint16_t)type,
                               .nlmsg_flags = (uint16_t)(flags | NLM_F_REQUEST)};
    add_aligned(out, &message, sizeof message);
    add_aligned(out, header, size);
    return start;
}

void netlink_close(struct buffer *out, size_t start)
{
    uint32_t length = (uint32_t)(out->size - start);
    if (!out->failed)
        memcpy(out->data + start, &length, sizeof length);
}

size_t netfilter_open(struct buffer *out, unsigned type, unsigned flags, unsigned family,
                      unsigned resource)
{
    struct nfgenmsg header = {(uint8_t)family, NFNETLINK_V0, htons((uint16_t)resource)};
    return netlink_open(out, type, flags, &header, sizeof header);
}

size_t attribute_open(struct buffer *out, unsigned type)
{
    size_t start = out->size;
    attribute_add(out, type | NLA_F_NESTED, "", 0);
    return start;
}

void attribute_close(struct buffer *out, size_t start)
{
    uint16_t length = (uint16_t)(out->size - start);
    if (!out->failed)
        memcpy(out->data + start, &length, sizeof length);
}

void attribute_add(struct buffer *out, unsigned type, const void *bytes, size_t size)
{
    struct nlattr attribute = {(uint16_t)(sizeof attribute + size), (uint16_t)type};
    add_aligned(out, &attribute, sizeof attribute);
    add_aligned(out, bytes, size);
}

void attribute_add_text(struct buffer *out, unsigned type, const char *text)
{
    attribute_add(out, type, text, strlen(text) + 1);
}

void attribute_add_u32(struct buffer *out, unsigned type, uint32_t value)
{
    value = htonl(value);
    attribute_add(out, type, &value, sizeof value);
}

/* Each acknowledgement is a datagram of its own, of which only the start matters. */
static int read_acknowledgements(int fd)
{
    struct {
        struct nlmsghdr header;
        int error;
    } reply;
    int code = 0;
    bool any = false;
    while (recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply) {
        if (reply.header.nlmsg_type != NLMSG_ERROR)
            continue;
        any = true;
        code = code ? code : -reply.error;
    }
    return any ? code : EPROTO;
}

bool netlink_commit(int fd, const struct buffer *request)
{
    /* With an explicit destination, the kernel checks only the sender's capabilities. Otherwise it
     * would also check those of the process that made the socket. */
    struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    errno = ENOMEM;
    if (request->failed ||
        sendto(fd, request->data, request->size, 0, (struct sockaddr *)&kernel, sizeof kernel) < 0)
        return false;
    errno = read_acknowledgements(fd);
    return errno == 0;
}

bool netlink_is_foreign(int fd)
{
    AUTO_FD int network = ioctl(fd, SIOCGSKNS);
    struct stat theirs, ours;
    if (network < 0 || fstat(network, &theirs) != 0 || stat("/proc/self/ns/net", &ours) != 0)
        return false;
    errno = EXDEV;
    return theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino;
}
