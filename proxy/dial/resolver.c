#include "proxy/dial/resolver.h"

#include "base/clock.h"
#include "base/text.h"
#include "proxy/dial/dns.h"
#include "proxy/dial/search_domains.h"
#include <event2/event.h>
#include <string.h>

#define CACHED_MOST 4096
#define PENDING_MOST 2048
#define WARNING_INTERVAL_MS 60000
#define TTL_MOST 300
#define TTL_NEGATIVE 2 /* for a name that is missing, or whose other family failed */

_Static_assert(2 * DNS_ADDRESSES_MOST <= RESOLVED_MAX_ADDRESSES, "both families must fit");

/* The look-ups that one client has under way. */
struct account {
    struct table_key key;
    size_t pending;
    uint64_t next_warning_ms;
};

/* A look-up is in the hash table from its first query, and joins the LRU list once it is
 * complete. */
struct lookup {
    struct table_key key;
    struct resolver *resolver;
    struct account *account;
    struct dns_request queries[2];
    unsigned replies;
    uint32_t ttl;
    uint64_t expires_ms;
    struct resolved answer;
    LIST_HEAD(, resolver_waiter) waiters;
    TAILQ_ENTRY(lookup) link;
    char name[HOST_TEXT_SIZE];
};

struct resolver {
    /* One DNS client for each address family. On a shared socket, sending the second query would
     * consume the ICMP error that tells the first that the server is down. */
    struct dns *dns[2];
    struct search_domains search;
    struct hosts_file hosts;
    const struct sink *sink;
    struct table lookups, accounts;
    TAILQ_HEAD(, lookup) cached; /* the least recently used first */
    size_t pending;
};

struct resolver *resolver_new(struct event_base *base, const struct sink *sink)
{
    struct resolver *resolver = calloc(1, sizeof *resolver);
    if (!resolver)
        return NULL;
    resolver->sink = sink;
    resolver->hosts.path = "/etc/hosts";
    TAILQ_INIT(&resolver->cached);
    resolver->dns[0] = dns_new(base);
    resolver->dns[1] = dns_new(base);
    if (resolver->dns[0] && resolver->dns[1])
        return resolver;
    resolver_free(resolver);
    return NULL;
}

static void evict_lookup(struct resolver *resolver, struct lookup *lookup)
{
    TAILQ_REMOVE(&resolver->cached, lookup, link);
    table_remove(&resolver->lookups, &lookup->key);
    free(lookup);
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    for (size_t i = 0; i < COUNT_OF(resolver->dns); i++)
        dns_free(resolver->dns[i]); /* completes what is pending */
    for (size_t i = 0; i < resolver->lookups.capacity; i++)
        free(resolver->lookups.items[i]);
    table_free(&resolver->lookups);
    search_domains_free(&resolver->search);
    for (size_t i = 0; i < resolver->accounts.capacity; i++)
        free(resolver->accounts.items[i]);
    table_free(&resolver->accounts);
    hosts_file_free(&resolver->hosts);
    free(resolver);
}

bool resolver_local(struct resolver *resolver, const struct host *name, struct resolved *answer)
{
    if (name->is_address) {
        *answer = (struct resolved){{name->address}, 1, ADDRESS_LITERAL, true, NULL};
        return true;
    }
    if (host_is_loopback(name)) {
        *answer = (struct resolved){
            .addresses = {{AF_INET, {127, 0, 0, 1}}, {AF_INET6, {[15] = 1}}},
            .count = 2,
            .source = ADDRESS_FROM_OWN_ENTRY,
            .complete = true,
        };
        return true;
    }
    return hosts_file_find(&resolver->hosts, name, answer);
}

bool resolver_candidate(struct resolver *resolver, const struct host *name, size_t index,
                        struct host *candidate)
{
    bool dotted = strchr(name->text, '.') != NULL;
    *candidate = *name;
    if (dotted && index == 0)
        return true;
    size_t skip = index - dotted;
    const char *domain;
    for (size_t i = 0; (domain = search_domains_get(&resolver->search, i)); i++) {
        char text[HOST_TEXT_SIZE];
        struct error ignored;
        if (text_format(text, sizeof text, "%s.%s", name->text, domain) &&
            host_parse(candidate, text, strlen(text), &ignored) && skip-- == 0)
            return true;
    }
    *candidate = *name;
    return !dotted && skip == 0;
}

void resolver_cancel(struct resolver_waiter *waiter)
{
    if (waiter->waiting)
        LIST_REMOVE(waiter, link);
    waiter->waiting = false;
}

static void complete_lookup(struct lookup *lookup)
{
    struct resolved *answer = &lookup->answer;
    if ((answer->failure || answer->count == 0) && lookup->ttl > TTL_NEGATIVE)
        lookup->ttl = TTL_NEGATIVE;
    if (answer->failure && answer->count == 0)
        lookup->ttl = 0;
    answer->complete = true;
    lookup->expires_ms = clock_ms() + (uint64_t)lookup->ttl * 1000;
    lookup->resolver->pending--;
    lookup->account->pending--;
    TAILQ_INSERT_TAIL(&lookup->resolver->cached, lookup, link);
}

static void on_reply(void *argument, const struct dns_reply *reply)
{
    struct lookup *lookup = argument;
    for (size_t i = 0; i < reply->count; i++)
        lookup->answer.addresses[lookup->answer.count++] = reply->addresses[i];
    if (reply->count > 0 && reply->ttl < lookup->ttl)
        lookup->ttl = reply->ttl;
    if (reply->failure)
        lookup->answer.failure = reply->failure;
    if (++lookup->replies == COUNT_OF(lookup->queries))
        complete_lookup(lookup);
    for (struct resolver_waiter *waiter = LIST_FIRST(&lookup->waiters), *next; waiter;
         waiter = next) {
        next = LIST_NEXT(waiter, link);
        waiter->answer = lookup->answer;
        if (lookup->answer.complete)
            resolver_cancel(waiter);
        event_active(waiter->event, EV_READ, 0);
    }
}

static struct lookup *start_lookup(struct resolver *resolver, struct account *account,
                                   const char *name)
{
    static const sa_family_t families[] = {AF_INET, AF_INET6};
    if (resolver->lookups.count >= CACHED_MOST)
        evict_lookup(resolver, TAILQ_FIRST(&resolver->cached));
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return NULL;
    text_copy(lookup->name, sizeof lookup->name, name);
    lookup->key = (struct table_key){lookup->name, strlen(name)};
    lookup->resolver = resolver;
    lookup->account = account;
    lookup->ttl = TTL_MOST;
    lookup->answer.source = ADDRESS_FROM_DNS;
    if (!table_add(&resolver->lookups, &lookup->key)) {
        free(lookup);
        return NULL;
    }
    resolver->pending++;
    account->pending++;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        lookup->queries[i] = (struct dns_request){.done = on_reply, .argument = lookup};
        dns_ask(resolver->dns[i], name, families[i], &lookup->queries[i]);
    }
    return lookup;
}

static struct lookup *find_live(struct resolver *resolver, const char *name)
{
    struct lookup *lookup = table_find(&resolver->lookups, name, strlen(name));
    if (!lookup || !lookup->answer.complete)
        return lookup;
    if (clock_ms() >= lookup->expires_ms) {
        evict_lookup(resolver, lookup);
        return NULL;
    }
    TAILQ_REMOVE(&resolver->cached, lookup, link);
    TAILQ_INSERT_TAIL(&resolver->cached, lookup, link);
    return lookup;
}

/* Returns NULL if memory ran out. */
static struct account *find_account(struct resolver *resolver, const char *client)
{
    const char *name = client ? client : "";
    struct account *account = table_find(&resolver->accounts, name, strlen(name));
    if (account || !(account = calloc(1, sizeof *account)))
        return account;
    account->key = (struct table_key){name, strlen(name)};
    if (table_add(&resolver->accounts, &account->key))
        return account;
    free(account);
    return NULL;
}

static bool has_room(const struct resolver *resolver, struct account *account, const char *client)
{
    if (account->pending < PENDING_MOST - resolver->pending)
        return true;
    if (client && clock_ms() >= account->next_warning_ms) {
        account->next_warning_ms = clock_ms() + WARNING_INTERVAL_MS;
        sink_warn(resolver->sink,
                  "client \"%s\" has %zu DNS lookups pending, so its next ones fail until some end",
                  client, account->pending);
    }
    return false;
}

void resolver_ask(struct resolver *resolver, const struct host *name,
                  struct resolver_waiter *waiter)
{
    struct lookup *lookup = find_live(resolver, name->text);
    struct account *account = lookup ? NULL : find_account(resolver, waiter->client);
    bool refused = account && !has_room(resolver, account, waiter->client);
    if (account && !refused)
        lookup = start_lookup(resolver, account, name->text);
    if (!lookup) {
        waiter->answer = (struct resolved){
            .complete = true,
            .failure =
                refused ? "too many of your other names are being looked up" : "out of memory",
        };
        return;
    }
    waiter->answer = lookup->answer;
    waiter->waiting = !lookup->answer.complete;
    if (waiter->waiting)
        LIST_INSERT_HEAD(&lookup->waiters, waiter, link);
}
