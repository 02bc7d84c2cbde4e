/* The part of host.h that the static init may use: nothing here needs more than libc. */
#include "policy/net/host.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

struct address address_from_bytes(sa_family_t family, const void *bytes)
{
    static const uint8_t mapped[12] = {[10] = 0xff, [11] = 0xff};
    struct address address = {.family = family};
    if (family == AF_INET6 && memcmp(bytes, mapped, sizeof mapped) == 0) {
        address.family = AF_INET;
        bytes = (const uint8_t *)bytes + sizeof mapped;
    }
    memcpy(address.bytes, bytes, address.family == AF_INET ? 4 : 16);
    return address;
}

bool address_parse(struct address *address, const char *text, size_t length)
{
    char copy[ADDRESS_TEXT_SIZE];
    uint8_t bytes[16];
    if (length >= sizeof copy || memchr(text, '\0', length))
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    sa_family_t family = strchr(copy, ':') ? AF_INET6 : AF_INET;
    /* Some C libraries accept an IPv6 zone ID, as in fe80::1%eth0. */
    if (strchr(copy, '%') || inet_pton(family, copy, bytes) != 1)
        return false;
    *address = address_from_bytes(family, bytes);
    return true;
}

bool address_from_socket(struct address *address, uint16_t *port, const struct sockaddr *from)
{
    uint16_t wire_port;
    if (from->sa_family == AF_INET) {
        struct sockaddr_in four;
        memcpy(&four, from, sizeof four);
        *address = address_from_bytes(AF_INET, &four.sin_addr);
        wire_port = four.sin_port;
    } else if (from->sa_family == AF_INET6) {
        struct sockaddr_in6 six;
        memcpy(&six, from, sizeof six);
        *address = address_from_bytes(AF_INET6, &six.sin6_addr);
        wire_port = six.sin6_port;
    } else {
        return false;
    }
    if (port)
        *port = ntohs(wire_port);
    return true;
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *to)
{
    memset(to, 0, sizeof *to);
    if (address->family == AF_INET) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&four.sin_addr, address->bytes, sizeof four.sin_addr);
        memcpy(to, &four, sizeof four);
        return sizeof four;
    }
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&six.sin6_addr, address->bytes, sizeof six.sin6_addr);
    memcpy(to, &six, sizeof six);
    return sizeof six;
}

void address_format(const struct address *address, char out[ADDRESS_TEXT_SIZE])
{
    if (!inet_ntop(address->family, address->bytes, out, ADDRESS_TEXT_SIZE))
        out[0] = '\0';
}

bool address_is_loopback(const struct address *address)
{
    static const uint8_t six[16] = {[15] = 1};
    if (address->family == AF_INET)
        return address->bytes[0] == 127;
    return memcmp(address->bytes, six, sizeof six) == 0;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
