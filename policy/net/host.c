#include "policy/net/host.h"

#include "base/text.h"
#include <idn2.h>
#include <string.h>

#define LABEL_MOST 63
#define INPUT_MOST 1024 /* a name may be longer in UTF-8 than in its ASCII form */

static bool malformed(struct error *error, const char *text, size_t length, const char *why)
{
    return fail(error, "\"%.*s%s\" is not a valid host: %s", (int)(length > 80 ? 80 : length), text,
                length > 80 ? "..." : "", why);
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a') + 10 : 16;
}

/* Parses one part of an IPv4 address. Like resolvers and URL parsers, it accepts decimal, octal and
 * hexadecimal. */
static bool read_part(const char *text, size_t length, uint64_t *value)
{
    unsigned base = text[0] != '0' ? 10 : length > 1 && text[1] == 'x' ? 16 : 8;
    *value = 0;
    for (size_t i = base == 16 ? 2 : 0; i < length; i++) {
        *value = *value * base + digit_value(text[i]);
        if (digit_value(text[i]) >= base || *value > UINT32_MAX)
            return false;
    }
    return true;
}

/* Parses an IPv4 address of one to four parts, as inet_aton does: the last part fills the remaining
 * bytes. */
static bool read_ipv4(const char *text, struct address *address)
{
    *address = (struct address){.family = AF_INET};
    uint64_t value;
    size_t filled = 0;
    for (const char *dot; (dot = strchr(text, '.')); text = dot + 1) {
        if (filled == 3 || !read_part(text, (size_t)(dot - text), &value) || value > UINT8_MAX)
            return false;
        address->bytes[filled++] = (uint8_t)value;
    }
    if (!read_part(text, strlen(text), &value))
        return false;
    for (size_t i = 4; i > filled; i--, value >>= 8)
        address->bytes[i - 1] = (uint8_t)value;
    return value == 0;
}

/* Other software treats a host whose last label is a number as an IPv4 address, so picket must
 * never treat it as a name. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *last = dot ? dot + 1 : name;
    if (last[0] < '0' || last[0] > '9')
        return false;
    if (text_starts(last, "0x"))
        return last[2 + strspn(last + 2, "0123456789abcdef")] == '\0';
    return last[strspn(last, "0123456789")] == '\0';
}

static bool is_name_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

/* read_labels, read_ascii and read_unicode return NULL on success, or else the reason. */
static const char *read_labels(char out[HOST_TEXT_SIZE], const char *text, size_t length)
{
    if (length > 0 && text[length - 1] == '.')
        length--;
    if (length == 0)
        return "it is empty";
    if (length >= HOST_TEXT_SIZE)
        return "it is longer than 253 characters";
    size_t label = 0;
    for (size_t i = 0; i < length; i++) {
        out[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
        if (out[i] == '.' && (label == 0 || i + 1 == length))
            return "a part of it is empty";
        if (out[i] != '.' && !is_name_character(out[i]))
            return "a name holds only letters, digits, dots, hyphens and underscores";
        label = out[i] == '.' ? 0 : label + 1;
        if (label > LABEL_MOST)
            return "a part of it is longer than 63 characters";
    }
    out[length] = '\0';
    return NULL;
}

static const char *read_ascii(struct host *host, const char *text, size_t length)
{
    host->is_address = false;
    host->address = (struct address){0};
    const char *why = read_labels(host->text, text, length);
    if (why || !ends_in_number(host->text))
        return why;
    struct address address;
    if (!read_ipv4(host->text, &address))
        return "it ends in a number but is not an IPv4 address";
    host_from_address(host, &address);
    return NULL;
}

static const char *read_unicode(struct host *host, const char *text, size_t length)
{
    uint8_t copy[INPUT_MOST + 1];
    if (memchr(text, '\0', length))
        return "it holds a NUL";
    memcpy(copy, text, length);
    copy[length] = '\0';
    uint8_t *ascii = NULL;
    int status = idn2_lookup_u8(copy, &ascii, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
    if (status != IDN2_OK)
        return idn2_strerror(status);
    const char *why = read_ascii(host, (const char *)ascii, strlen((const char *)ascii));
    idn2_free(ascii);
    return why;
}

static bool is_ascii(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)text[i] >= 0x80)
            return false;
    return true;
}

static bool read_ipv6(struct host *host, const char *text, size_t length)
{
    if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
        text++;
        length -= 2;
    }
    struct address address;
    if (!memchr(text, ':', length) || !address_parse(&address, text, length))
        return false;
    host_from_address(host, &address);
    return true;
}

bool host_parse(struct host *host, const char *text, size_t length, struct error *error)
{
    const char *why;
    if (length == 0)
        return fail(error, "the host is missing");
    if (length > INPUT_MOST)
        why = "it is longer than 253 characters";
    else if (text[0] == '[' || memchr(text, ':', length))
        why = read_ipv6(host, text, length)
                  ? NULL
                  : "brackets and colons belong to an IPv6 address, which takes no % zone";
    else if (is_ascii(text, length))
        why = read_ascii(host, text, length);
    else
        why = read_unicode(host, text, length);
    return !why || malformed(error, text, length, why);
}

void host_from_address(struct host *host, const struct address *address)
{
    host->is_address = true;
    host->address = *address;
    address_format(address, host->text);
}

bool host_equal(const struct host *a, const struct host *b)
{
    return strcmp(a->text, b->text) == 0;
}

bool host_is_loopback(const struct host *host)
{
    if (host->is_address)
        return address_is_loopback(&host->address);
    return strcmp(host->text, "localhost") == 0 || text_ends(host->text, ".localhost");
}

bool endpoint_parse(struct endpoint *endpoint, const char *text, size_t length,
                    uint16_t default_port, struct error *error)
{
    const char *bracket = length > 0 && text[0] == '[' ? memchr(text, ']', length) : NULL;
    size_t colon = bracket ? (size_t)(bracket - text) : 0;
    while (colon < length && text[colon] != ':')
        colon++;
    uint64_t port = default_port;
    if (colon < length && memchr(text + colon + 1, ':', length - colon - 1))
        return malformed(error, text, length, "write host:port, or [address]:port for IPv6");
    if (colon < length &&
        (!text_number(text + colon + 1, length - colon - 1, UINT16_MAX, &port) || port == 0))
        return malformed(error, text, length, "its port must be from 1 to 65535");
    if (port == 0)
        return malformed(error, text, length, "its port is missing");
    endpoint->port = (uint16_t)port;
    return host_parse(&endpoint->host, text, colon, error);
}

void endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE])
{
    bool six = endpoint->host.is_address && endpoint->host.address.family == AF_INET6;
    char *end = stpcpy(stpcpy(out, six ? "[" : ""), endpoint->host.text);
    text_put_number(stpcpy(end, six ? "]:" : ":"), endpoint->port, 0);
}
