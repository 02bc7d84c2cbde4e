#include "policy/net/url.h"

#include "base/ascii.h"
#include "base/text.h"
#include <string.h>

#define SPACE " \t\r\n"

static uint16_t default_port(const char *scheme)
{
    static const struct {
        const char *scheme;
        uint16_t port;
    } ports[] = {
        {"", 443},          {"https", 443},       {"wss", 443},    {"http", 80},    {"ws", 80},
        {"ssh", 22},        {"sftp", 22},         {"scp", 22},     {"git", 9418},   {"ftp", 21},
        {"postgres", 5432}, {"postgresql", 5432}, {"mysql", 3306}, {"redis", 6379},
    };
    const char *plus = strrchr(scheme, '+'); /* git+https */
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (text_equal(plus ? plus + 1 : scheme, ports[i].scheme))
            return ports[i].port;
    return 0;
}

/* Returns what follows the scheme. */
static const char *take_scheme(struct url *url, const char *text)
{
    size_t length = strspn(text, ALPHANUMERIC "+-.");
    memset(url->scheme, 0, sizeof url->scheme);
    if (length >= sizeof url->scheme || !text_starts(text + length, "://"))
        return text;
    for (size_t i = 0; i < length; i++)
        url->scheme[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    return text + length + strlen("://");
}

/* A browser ends the host at a backslash and drops tabs and line breaks; curl does neither. */
static bool is_ambiguous(const char *authority, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (authority[i] == '\\' || (uint8_t)authority[i] <= ' ')
            return true;
    return false;
}

bool url_parse(struct url *url, const char *text, struct error *error)
{
    const char *host = take_scheme(url, text + strspn(text, SPACE));
    const char *end = host + strcspn(host, "/?#");
    if (text_equal(url->scheme, "file"))
        return fail(error, "a file: URL names no host; ask whether its path may be read");
    url->path = end;
    url->path_size = strcspn(end, "?#");
    for (bool last = !end[url->path_size];
         last && url->path_size && strchr(SPACE, end[url->path_size - 1]);)
        url->path_size--;
    for (bool last = !*end; last && end > host && strchr(SPACE, end[-1]);)
        end--;
    if (is_ambiguous(host, (size_t)(end - host)))
        return fail(error, "clients disagree on the host of a URL that has a backslash, a space or "
                           "a control character before its path");
    for (const char *at = host; at < end; at++)
        if (*at == '@')
            host = at + 1;
    if (host == end)
        return fail(error, "the URL has no host; write one like https://example.com/");
    uint16_t port = default_port(url->scheme);
    if (endpoint_parse(&url->target, host, (size_t)(end - host), port, error))
        return true;
    if (strchr(end, '@')) /* what looked like a host may be the start of a password */
        return fail(error, "the URL has no valid host; percent-encode its user name and password");
    return port ? false : fail_within(error, "no default port is known for %s", url->scheme);
}
