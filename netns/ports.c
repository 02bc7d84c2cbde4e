#include "netns/ports.h"

#include "base/fd.h"
#include "base/text.h"
#include "netns/binding.h"
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define SPEC_SIZE 96
#define FORMS "write PORT, ADDR:PORT, OUTER:INNER or a range: 3000, [::]:80, 8080:3000, 3000-3005"

struct range {
    uint16_t first;
    unsigned count;
};

static bool parse_port(const char *text, size_t length, uint64_t *port, struct error *error)
{
    if (!length || strspn(text, "0123456789") < length)
        return fail(error, FORMS);
    if (!text_number(text, length, UINT16_MAX, port) || !*port)
        return fail(error, "a port is a number from 1 to 65535");
    return true;
}

static bool parse_range(const char *text, struct range *range, struct error *error)
{
    size_t length = strcspn(text, "-");
    const char *end = text[length] ? text + length + 1 : text;
    uint64_t first, last;
    if (!parse_port(text, length, &first, error) || !parse_port(end, strlen(end), &last, error))
        return false;
    if (last < first)
        return fail(error, "a range goes from the lower port to the higher");
    *range = (struct range){(uint16_t)first, (unsigned)(last - first + 1)};
    return true;
}

/* Stricter than host_parse, for which the 8080 of 8080:3000 could be an address. */
static bool parse_address(const char *text, int family, struct address *address,
                          struct error *error)
{
    struct host host;
    uint8_t bytes[16];
    if (family == AF_INET && strcasecmp(text, "localhost") == 0)
        return true;
    if (inet_pton(family, text, bytes) != 1 || !host_parse(&host, text, strlen(text), error))
        return fail(error, "\"%s\" is not an IP address; " FORMS, text);
    *address = host.address;
    return true;
}

/* Moves `*text` past the address, if it starts with one. */
static bool take_address(char **text, struct address *address, struct error *error)
{
    char *start = *text;
    *address = loopback_address(AF_INET);
    if (*start == '[') {
        char *end = strstr(start, "]:");
        if (!end)
            return fail(error, FORMS);
        *end = '\0';
        *text = end + 2;
        return parse_address(start + 1, AF_INET6, address, error);
    }
    char *colon = strchr(start, ':');
    if (!colon || start + strspn(start, "0123456789-") == colon)
        return true;
    *colon = '\0';
    *text = colon + 1;
    return parse_address(start, AF_INET, address, error);
}

static bool add_map(struct port_maps *maps, const struct port_map *map, struct error *error)
{
    for (size_t i = 0; i < maps->count; i++) {
        const struct port_map *old = &maps->items[i];
        if (old->outer != map->outer || !address_equal(&old->address, &map->address))
            continue;
        return old->inner == map->inner ||
               fail(error, "the host's port %u already leads to %u", old->outer, old->inner);
    }
    if (maps->count == PORTS_MAX)
        return fail(error, "at most %d ports can be exposed", PORTS_MAX);
    if (!maps->items && !(maps->items = calloc(PORTS_MAX, sizeof *maps->items)))
        return fail_memory(error);
    maps->items[maps->count++] = *map;
    return true;
}

static bool add_spec(struct port_maps *maps, const char *spec, struct error *error)
{
    char copy[SPEC_SIZE], *text = copy;
    struct port_map map;
    struct range outer, inner;
    if (!text_copy(copy, sizeof copy, spec))
        return fail(error, FORMS);
    if (!take_address(&text, &map.address, error))
        return false;
    char *colon = strchr(text, ':');
    if (colon)
        *colon = '\0';
    if (!parse_range(text, &outer, error) || !parse_range(colon ? colon + 1 : text, &inner, error))
        return false;
    if (outer.count != inner.count)
        return fail(error, "the outer and inner ranges differ in length");
    for (unsigned i = 0; i < outer.count; i++) {
        map.outer = (uint16_t)(outer.first + i);
        map.inner = (uint16_t)(inner.first + i);
        if (!add_map(maps, &map, error))
            return false;
    }
    return true;
}

bool ports_parse(struct port_maps *maps, const struct strvec *specs, struct error *error)
{
    for (size_t i = 0; specs && i < specs->count; i++)
        if (!add_spec(maps, specs->items[i], error))
            return fail_within(error, "invalid port \"%.100s\"", specs->items[i]);
    return true;
}

void ports_free(struct port_maps *maps)
{
    free(maps->items);
    *maps = (struct port_maps){0};
}

bool ports_has_inner(const struct port_maps *maps, uint16_t port)
{
    for (size_t i = 0; i < maps->count; i++)
        if (maps->items[i].inner == port)
            return true;
    return false;
}

void port_map_format(const struct port_map *map, char out[ENDPOINT_TEXT_SIZE])
{
    struct endpoint endpoint = {.port = map->outer};
    host_from_address(&endpoint.host, &map->address);
    endpoint_format(&endpoint, out);
}

static bool explain_bind(const struct port_map *map, struct error *error)
{
    int code = errno;
    char where[ENDPOINT_TEXT_SIZE];
    port_map_format(map, where);
    if (code == EADDRINUSE || code == EACCES)
        return fail(error, "can't expose %s: %s; choose another port with -p OUTER:%u", where,
                    code == EACCES ? "only root may listen there" : "address already in use",
                    map->inner);
    if (code == EADDRNOTAVAIL || code == EAFNOSUPPORT)
        return fail(error, "can't expose %s: this host has no such address", where);
    return fail(error, "can't expose %s: %s", where, strerror(code));
}

int port_map_listen(const struct port_map *map, struct error *error)
{
    AUTO_FD int fd = fd_socket(map->address.family, SOCK_STREAM, 0);
    bool listens =
        (fd >= 0 && listen_on(fd, &map->address, map->outer)) || explain_bind(map, error);
    return listens ? fd_take(&fd) : -1;
}

bool ports_fit_one_network(const struct port_maps *maps, struct error *error)
{
    for (size_t i = 0; i < maps->count; i++) {
        const struct port_map *map = &maps->items[i];
        if (map->outer != map->inner && ports_has_inner(maps, map->outer))
            return fail(error,
                        "port %u can't be both an outer and an inner port on the host's network",
                        map->outer);
    }
    return true;
}
