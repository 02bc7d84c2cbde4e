#include "policy/net/port_map.h"

#include "base/text.h"
#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#define SPEC_SIZE 96
#define FORMS                                                                                      \
    "write PORT, ADDR:PORT, OUTER:INNER, a range or auto: 3000, [::]:80, 8080:3000, 3000-3005"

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
    *address = (struct address){AF_INET, {127, 0, 0, 1}};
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
        return old->inner == map->inner || (map->of_policy && !old->of_policy) ||
               fail(error, "the host's port %u already leads to %u", old->outer, old->inner);
    }
    if (maps->count == PORTS_MAX)
        return fail(error, "at most %d ports can be exposed", PORTS_MAX);
    if (!maps->items && !(maps->items = calloc(PORTS_MAX, sizeof *maps->items)))
        return fail_memory(error);
    maps->items[maps->count++] = *map;
    return true;
}

static bool add_spec(struct port_maps *maps, const char *spec, bool of_policy, struct error *error)
{
    char copy[SPEC_SIZE], *text = copy;
    struct port_map map = {.of_policy = of_policy};
    struct range outer, inner;
    if (strcasecmp(spec, PORTS_AUTO) == 0) {
        maps->automatic = true;
        return true;
    }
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
        if (!add_spec(maps, specs->items[i], false, error))
            return fail_within(error, "invalid port \"%.100s\"", specs->items[i]);
    return true;
}

bool ports_add_policy(struct port_maps *maps, const struct rule_list *entries, struct error *error)
{
    for (size_t i = 0; i < entries->count; i++)
        if (!add_spec(maps, entries->items[i].text, true, error))
            return fail_within(error, "network.exposePorts \"%.100s\"", entries->items[i].text);
    return true;
}

bool port_rule_valid(const char *text, struct error *error)
{
    struct port_maps maps = {0};
    bool valid = add_spec(&maps, text, true, error);
    ports_free(&maps);
    return valid || fail_within(error, "invalid port \"%.100s\"", text);
}

bool port_rule_is_loopback(const char *text)
{
    struct port_maps maps = {0};
    struct error ignored;
    bool loopback = add_spec(&maps, text, true, &ignored) &&
                    (maps.automatic || address_is_loopback(&maps.items[0].address));
    ports_free(&maps);
    return loopback;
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
