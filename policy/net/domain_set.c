#include "policy/net/domain_set.h"

#include "base/text.h"
#include <string.h>

#define SPACE " \t\r\n"

/* The table holds the first entry for each name, and `next` links the others. The key of `*.a.test`
 * is `.a.test`. */
struct domain_entry {
    struct table_key key;
    const struct domain_entry *next;
    struct rule rule;
    uint16_t port;
    bool deny;
    char name[];
};

static bool explain_url(const char *text, struct error *error)
{
    struct address address;
    const char *scheme = strstr(text, "://");
    const char *start = scheme ? scheme + 3 : text;
    size_t length = strcspn(start, "/?#");
    if (!scheme && address_parse(&address, text, length))
        return fail(error,
                    "\"%.80s\" is a range; put it in network.allowedAddresses or deniedAddresses",
                    text);
    for (const char *at; (at = memchr(start, '@', length)); start = at + 1)
        length -= (size_t)(at + 1 - start);
    return fail(error, "a rule names a host, with no scheme or path; write \"%.*s\"",
                (int)(length > 300 ? 300 : length), start);
}

static bool read_port(struct domain_pattern *pattern, const char *text, size_t *length,
                      struct error *error)
{
    size_t start = *length;
    while (start > 0 && text[start - 1] != ':' && text[start - 1] != ']')
        start--;
    if (start == 0 || text[start - 1] != ':')
        return true;
    if (text[0] != '[' && memchr(text, ':', start - 1))
        return true; /* a bare IPv6 address */
    uint64_t port;
    if (!text_number(text + start, *length - start, UINT16_MAX, &port) || port == 0)
        return fail(error, "the port of \"%.80s\" must be from 1 to 65535; leave it out for any",
                    text);
    pattern->port = (uint16_t)port;
    *length = start - 1;
    return true;
}

static bool read_host(struct domain_pattern *pattern, const char *text, size_t length,
                      struct error *error)
{
    uint64_t number;
    size_t skip = pattern->reach == DOMAIN_BELOW ? 2 : 0;
    if (memchr(text + skip, '*', length - skip))
        return fail(error, "\"%.80s\": * stands alone or as the first part, as in \"*.a.test\"",
                    text);
    if (text[0] == '.' && length > 1)
        return fail(error, "\"%.80s\" starts with a dot; write \"*%.80s\"", text, text);
    if (text_number(text, length, UINT16_MAX, &number))
        return fail(error, "\"%.80s\" is a port; write \"localhost:%u\" or \"*:%u\"", text,
                    (unsigned)number, (unsigned)number);
    if (!host_parse(&pattern->host, text + skip, length - skip, error))
        return false;
    if (skip && pattern->host.is_address)
        return fail(error,
                    "\"%.80s\": for a range of addresses use network.allowedAddresses or "
                    "deniedAddresses",
                    text);
    if (skip && !strchr(pattern->host.text, '.'))
        return fail(error, "\"%.80s\" is too broad; name a domain, as in \"*.example.%s\"", text,
                    pattern->host.text);
    return true;
}

bool domain_pattern_parse(struct domain_pattern *pattern, const char *text, struct error *error)
{
    *pattern = (struct domain_pattern){0};
    text += strspn(text, SPACE);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACE, text[length - 1]))
        length--;
    if (strchr(text, '/'))
        return explain_url(text, error);
    if (!read_port(pattern, text, &length, error))
        return false;
    if (length == 1 && text[0] == '*') {
        pattern->reach = DOMAIN_ANY;
        return true;
    }
    if (length > 2 && text_starts(text, "*."))
        pattern->reach = DOMAIN_BELOW;
    return read_host(pattern, text, length, error);
}

void domain_pattern_name(const struct domain_pattern *pattern, char out[DOMAIN_TEXT_SIZE])
{
    static const char *const prefixes[] = {
        [DOMAIN_EXACT] = "", [DOMAIN_BELOW] = "*.", [DOMAIN_ANY] = "*"};
    text_format(out, DOMAIN_TEXT_SIZE, "%s%s", prefixes[pattern->reach], pattern->host.text);
}

bool domain_pattern_covers(const struct domain_pattern *pattern, const struct host *host)
{
    if (pattern->reach != DOMAIN_BELOW)
        return pattern->reach == DOMAIN_ANY || host_equal(&pattern->host, host);
    size_t length = strlen(host->text), suffix = strlen(pattern->host.text);
    return length > suffix && host->text[length - suffix - 1] == '.' &&
           text_ends(host->text, pattern->host.text);
}

bool domain_pattern_contains(const struct domain_pattern *wide, const struct domain_pattern *narrow)
{
    if (wide->port && wide->port != narrow->port)
        return false;
    return (wide->reach == narrow->reach && host_equal(&wide->host, &narrow->host)) ||
           (wide->reach != DOMAIN_EXACT && domain_pattern_covers(wide, &narrow->host));
}

void domain_set_free(struct domain_set *set)
{
    table_free(&set->table);
    arena_free(&set->arena);
}

bool domain_set_add(struct domain_set *set, const struct domain_pattern *pattern,
                    const struct rule *rule, bool deny)
{
    size_t dot = pattern->reach == DOMAIN_BELOW;
    size_t length = strlen(pattern->host.text);
    struct domain_entry *entry = arena_alloc(&set->arena, 1, sizeof *entry + dot + length + 1);
    if (!entry)
        return false;
    entry->key = (struct table_key){entry->name, dot + length};
    entry->rule = *rule;
    entry->port = pattern->port;
    entry->deny = deny;
    entry->name[0] = '.';
    memcpy(entry->name + dot, pattern->host.text, length + 1);
    set->has_addresses |= pattern->host.is_address;
    if (pattern->reach == DOMAIN_ANY) {
        entry->next = set->any;
        set->any = entry;
        return true;
    }
    struct domain_entry *first = table_find(&set->table, entry->name, entry->key.size);
    if (!first)
        return table_add(&set->table, &entry->key);
    entry->next = first->next;
    first->next = entry;
    return true;
}

/* The lists of entries whose pattern covers a name, the most specific first. */
struct covering {
    const struct domain_entry *lists[HOST_TEXT_SIZE / 2 + 2];
    size_t count;
};

static void find_covering(const struct domain_set *set, const char *name, struct covering *found)
{
    const char *end = name + strlen(name);
    found->count = 0;
    for (const char *at = name; at; at = strchr(at + 1, '.')) {
        const struct domain_entry *first = table_find(&set->table, at, (size_t)(end - at));
        if (first)
            found->lists[found->count++] = first;
    }
    if (set->any)
        found->lists[found->count++] = set->any;
}

static const struct rule *find_deny(const struct covering *found, uint16_t port,
                                    const struct rule *best)
{
    for (size_t i = 0; i < found->count; i++)
        for (const struct domain_entry *entry = found->lists[i]; entry; entry = entry->next)
            if (entry->deny && (entry->port == 0 || entry->port == port) &&
                (!best || (entry->rule.origin.managed && !best->origin.managed)))
                best = &entry->rule;
    return best;
}

static bool entry_allows(const struct domain_entry *entry, const struct covering *found,
                         uint16_t port)
{
    if (entry->deny)
        return false;
    if (entry->port == 0 || entry->port == port)
        return true;
    return port == 0 && !find_deny(found, entry->port, NULL);
}

void domain_set_match(const struct domain_set *set, const char *name, uint16_t port,
                      struct domain_match *match)
{
    struct covering found;
    find_covering(set, name, &found);
    match->deny = find_deny(&found, port, match->deny);
    for (size_t i = 0; i < found.count; i++) {
        const struct rule **best = found.lists[i] == set->any ? &match->allow_any : &match->allow;
        for (const struct domain_entry *entry = found.lists[i]; entry && !*best;
             entry = entry->next)
            if (entry_allows(entry, &found, port))
                *best = &entry->rule;
    }
}
