#include "proxy/dial/hosts_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define FILE_MOST ((size_t)60 << 20)
#define WATCH_EVERY_MS 1000
#define SPACE " \t\r"

struct hosts_entry {
    struct table_key key;
    struct hosts_entry *next; /* a further address of the name */
    struct address address;
};

void hosts_file_free(struct hosts_file *hosts)
{
    table_free(&hosts->names);
    arena_free(&hosts->arena);
}

static bool add_entry(struct hosts_file *hosts, const char *name, const struct address *address)
{
    size_t length = strlen(name), count = 1;
    struct hosts_entry *last = table_find(&hosts->names, name, length);
    for (; last && last->next; last = last->next)
        count++;
    if (count == RESOLVED_MAX_ADDRESSES)
        return true;
    struct hosts_entry *entry = arena_alloc(&hosts->arena, 1, sizeof *entry);
    if (!entry)
        return false;
    entry->address = *address;
    if (last) {
        last->next = entry;
        return true;
    }
    entry->key = (struct table_key){arena_text(&hosts->arena, name), length};
    return entry->key.bytes && table_add(&hosts->names, &entry->key);
}

/* Skips malformed lines and names, as the C library does. Returns false if memory ran out. */
static bool add_line(struct hosts_file *hosts, char *line)
{
    char *rest;
    struct address address;
    line[strcspn(line, "#")] = '\0';
    const char *word = strtok_r(line, SPACE, &rest);
    if (!word || !address_parse(&address, word, strlen(word)))
        return true;
    while ((word = strtok_r(NULL, SPACE, &rest))) {
        struct host name;
        struct error ignored;
        if (host_parse(&name, word, strlen(word), &ignored) &&
            !add_entry(hosts, name.text, &address))
            return false;
    }
    return true;
}

static bool load_hosts_file(struct hosts_file *hosts)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    hosts_file_free(hosts);
    if (!file_read(hosts->path, FILE_MOST, &text, &error))
        return error.code == ENOENT || error.code == EACCES;
    if (text.size == 0)
        return true;
    char *rest, *start = text.data + (text_starts(text.data, "\xef\xbb\xbf") ? 3 : 0);
    for (char *line = strtok_r(start, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!add_line(hosts, line))
            return false;
    return true;
}

static void note_own_name(struct hosts_file *hosts, uint64_t now)
{
    hosts->named_ms = now;
    if (gethostname(hosts->own_name, sizeof hosts->own_name - 1) != 0)
        hosts->own_name[0] = '\0';
}

/* A miss always checks whether the file has changed, so that a name which was just added is never
 * sent to DNS. */
static const struct hosts_entry *find_fresh(struct hosts_file *hosts, const char *name)
{
    const struct hosts_entry *entry = table_find(&hosts->names, name, strlen(name));
    uint64_t now = clock_ms();
    if (entry && !hosts->unreadable && now - hosts->watched_ms < WATCH_EVERY_MS)
        return entry;
    if (!hosts->watch.looked || now - hosts->named_ms >= WATCH_EVERY_MS)
        note_own_name(hosts, now);
    hosts->watched_ms = now;
    if (!file_watch_changed(&hosts->watch, hosts->path) && !hosts->unreadable)
        return entry;
    hosts->unreadable = !load_hosts_file(hosts);
    return table_find(&hosts->names, name, strlen(name));
}

/* Whether this is one of the entries that the system's installer writes. Nobody chose those, so
 * they don't show that a name is meant to lead to this host. */
static bool names_this_machine(const char *own, const char *name)
{
    if (text_starts(name, "localhost") || text_starts(name, "ip6-") ||
        text_equal(name, "broadcasthost") || !*own)
        return true;
    size_t length = strcspn(own, ".");
    return strcspn(name, ".") == length && strncasecmp(name, own, length) == 0;
}

bool hosts_file_find(struct hosts_file *hosts, const struct host *name, struct resolved *answer)
{
    const struct hosts_entry *entry = find_fresh(hosts, name->text);
    *answer = (struct resolved){.source = ADDRESS_FROM_HOSTS, .complete = true};
    if (hosts->unreadable) {
        answer->failure = "the hosts file can't be read, or is over 60 MiB";
        return true;
    }
    if (!entry)
        return false;
    if (names_this_machine(hosts->own_name, name->text))
        answer->source = ADDRESS_FROM_OWN_ENTRY;
    for (; entry; entry = entry->next)
        answer->addresses[answer->count++] = entry->address;
    return true;
}
