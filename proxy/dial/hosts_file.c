#include "proxy/dial/hosts_file.h"

#include "base/clock.h"
#include "base/text.h"
#include "policy/net/hosts_entries.h"
#include <string.h>
#include <unistd.h>

#define WATCH_EVERY_MS 1000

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

static bool add_entry(void *context, const char *name, const struct address *address)
{
    struct hosts_file *hosts = context;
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

static bool load_hosts_file(struct hosts_file *hosts)
{
    hosts_file_free(hosts);
    return hosts_entries_read(hosts->path, add_entry, hosts);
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
    if (hosts_name_is_own(hosts->own_name, name->text))
        answer->source = ADDRESS_FROM_OWN_ENTRY;
    for (; entry; entry = entry->next)
        answer->addresses[answer->count++] = entry->address;
    return true;
}
