#include "policy/net/address_range.h"

#include "base/text.h"
#include <string.h>

#define SPACE " \t\r\n"
#define FOUR(length, ...)                                                                          \
    {                                                                                              \
        {AF_INET, {__VA_ARGS__}}, length                                                           \
    }
#define SIX(length, ...)                                                                           \
    {                                                                                              \
        {AF_INET6, {__VA_ARGS__}}, length                                                          \
    }

static uint8_t bits_of(const struct address *address)
{
    return address->family == AF_INET ? 32 : 128;
}

static struct address_range range_around(const struct address *address, uint8_t prefix)
{
    struct address_range range = {.first.family = address->family, .prefix = prefix};
    size_t whole = prefix / 8;
    memcpy(range.first.bytes, address->bytes, whole);
    if (prefix % 8)
        range.first.bytes[whole] = (uint8_t)(address->bytes[whole] & (0xff00 >> (prefix % 8)));
    return range;
}

bool address_range_parse(struct address_range *range, const char *text, struct error *error)
{
    text += strspn(text, SPACE);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACE, text[length - 1]))
        length--;
    const char *slash = memchr(text, '/', length);
    size_t end = slash ? (size_t)(slash - text) : length;
    size_t bracket = end > 2 && text[0] == '[' && text[end - 1] == ']';
    struct address address;
    if (!address_parse(&address, text + bracket, end - 2 * bracket))
        return fail(error,
                    "\"%.80s\" is not an address or a range such as \"10.0.0.0/8\" or "
                    "\"fd00::/8\"; names and ports belong in allowedDomains or deniedDomains",
                    text);
    unsigned most = memchr(text, ':', end) ? 128 : 32;
    unsigned least = most - bits_of(&address); /* 96 for an IPv4-mapped spelling */
    uint64_t prefix = most;
    if (slash && (!text_number(slash + 1, length - end - 1, most, &prefix) || prefix < least))
        return fail(error, "\"%.80s\" needs a prefix length from %u to %u after the slash", text,
                    least, most);
    *range = range_around(&address, (uint8_t)(prefix - least));
    return true;
}

bool address_range_has(const struct address_range *range, const struct address *address)
{
    if (range->first.family != address->family)
        return false;
    const uint8_t *first = range->first.bytes, *bytes = address->bytes;
    size_t whole = range->prefix / 8, bits = range->prefix % 8;
    for (size_t i = 0; i < whole; i++)
        if (bytes[i] != first[i])
            return false;
    return !bits || (bytes[whole] ^ first[whole]) >> (8 - bits) == 0;
}

bool address_embedded(const struct address *address, struct address *inner)
{
    static const struct {
        struct address_range range;
        uint8_t offset;
        uint8_t flip;
    } forms[] = {
        {SIX(96, 0, 0x64, 0xff, 0x9b), 12, 0},       /* NAT64 */
        {SIX(48, 0, 0x64, 0xff, 0x9b, 0, 1), 12, 0}, /* NAT64 for local use */
        {SIX(16, 0x20, 0x02), 2, 0},                 /* 6to4 */
        {SIX(32, 0x20, 0x01), 12, 0xff},             /* Teredo */
        {SIX(96, [8] = 0xff, 0xff), 12, 0},          /* IPv4-translated */
        {SIX(96, 0), 12, 0},                         /* IPv4-compatible */
    };
    static const struct address_range own_meaning = SIX(127, 0); /* :: and ::1 */
    if (address->family != AF_INET6 || address_range_has(&own_meaning, address))
        return false;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!address_range_has(&forms[i].range, address))
            continue;
        *inner = address_from_bytes(AF_INET, address->bytes + forms[i].offset);
        for (size_t j = 0; j < 4; j++)
            inner->bytes[j] ^= forms[i].flip;
        return true;
    }
    return false;
}

enum address_class address_classify(const struct address *address)
{
    /* The first match counts: metadata services lie inside the wider ranges. */
    static const struct {
        struct address_range range;
        enum address_class class;
    } classes[] = {
        {FOUR(32, 169, 254, 169, 254), CLASS_METADATA}, /* most clouds */
        {FOUR(32, 169, 254, 170, 2), CLASS_METADATA},   /* AWS: task credentials */
        {FOUR(32, 169, 254, 170, 23), CLASS_METADATA},  /* AWS: pod credentials */
        {FOUR(32, 168, 63, 129, 16), CLASS_METADATA},   /* Azure */
        {FOUR(32, 100, 100, 100, 200), CLASS_METADATA}, /* Alibaba */
        {FOUR(32, 192, 0, 0, 192), CLASS_METADATA},     /* Oracle */
        {SIX(32, 0xfd, 0, 0x0e, 0xc2), CLASS_METADATA}, /* AWS */
        {SIX(128, 0xfd, 0x20, 0, 0xce, [14] = 0x02, 0x54), CLASS_METADATA}, /* Google */
        {FOUR(8, 127), CLASS_LOOPBACK},
        {SIX(128, [15] = 1), CLASS_LOOPBACK},
        {FOUR(8, 0), CLASS_UNSPECIFIED},
        {SIX(128, 0), CLASS_UNSPECIFIED},
        {FOUR(16, 169, 254), CLASS_LINK_LOCAL},
        {SIX(10, 0xfe, 0x80), CLASS_LINK_LOCAL},
        {FOUR(4, 224), CLASS_MULTICAST},
        {FOUR(32, 255, 255, 255, 255), CLASS_MULTICAST},
        {SIX(8, 0xff), CLASS_MULTICAST},
        {FOUR(8, 10), CLASS_PRIVATE},
        {FOUR(12, 172, 16), CLASS_PRIVATE},
        {FOUR(16, 192, 168), CLASS_PRIVATE},
        {FOUR(10, 100, 64), CLASS_PRIVATE},
        {FOUR(24, 192, 0, 0), CLASS_PRIVATE},
        {FOUR(15, 198, 18), CLASS_PRIVATE},
        {FOUR(4, 240), CLASS_PRIVATE},
        {SIX(7, 0xfc), CLASS_PRIVATE},
        {SIX(10, 0xfe, 0xc0), CLASS_PRIVATE},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (address_range_has(&classes[i].range, address))
            return classes[i].class;
    return CLASS_PUBLIC;
}

#define KEY_SIZE 18

struct range_entry {
    struct table_key key;
    uint8_t bytes[KEY_SIZE];
    const struct rule *rule;
};

static void make_key(const struct address_range *range, uint8_t key[KEY_SIZE])
{
    memcpy(key, range->first.bytes, 16);
    key[16] = bits_of(&range->first);
    key[17] = range->prefix;
}

static struct range_entry *find_range(const struct address_set *set,
                                      const struct address_range *range)
{
    uint8_t key[KEY_SIZE];
    make_key(range, key);
    return table_find(&set->table, key, sizeof key);
}

void address_set_free(struct address_set *set)
{
    table_free(&set->table);
    arena_free(&set->arena);
}

bool address_set_add(struct address_set *set, const struct rule *rule, struct error *error)
{
    struct address_range range;
    if (!address_range_parse(&range, rule->text, error))
        return false;
    struct range_entry *entry = find_range(set, &range);
    if (entry) {
        if (rule->origin.managed)
            entry->rule = rule;
        return true;
    }
    entry = arena_alloc(&set->arena, 1, sizeof *entry);
    if (!entry)
        return fail_memory(error);
    *entry = (struct range_entry){.key = {entry->bytes, KEY_SIZE}, .rule = rule};
    make_key(&range, entry->bytes);
    set->prefixes[range.first.family == AF_INET6][range.prefix] = true;
    return table_add(&set->table, &entry->key) || fail_memory(error);
}

static struct address_match search_ranges(const struct address_set *set,
                                          const struct address *address, bool managed_first)
{
    struct address_match best = {0};
    for (int prefix = bits_of(address); set->table.count > 0 && prefix >= 0; prefix--) {
        if (!set->prefixes[address->family == AF_INET6][prefix])
            continue;
        struct address_range range = range_around(address, (uint8_t)prefix);
        const struct range_entry *entry = find_range(set, &range);
        if (entry && (!managed_first || entry->rule->origin.managed))
            return (struct address_match){entry->rule, range};
        if (entry && !best.rule)
            best = (struct address_match){entry->rule, range};
    }
    return best;
}

struct address_match address_set_narrowest(const struct address_set *set,
                                           const struct address *address)
{
    return search_ranges(set, address, false);
}

const struct rule *address_set_managed_first(const struct address_set *set,
                                             const struct address *address)
{
    return search_ranges(set, address, true).rule;
}
