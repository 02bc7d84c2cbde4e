#include "proxy/service/rulebook.h"

#include "base/text.h"
#include "policy/exec/ssh/ssh_rules.h"
#include "policy/load/rule_list.h"
#include "policy/load/rule_path.h"

#define AT(member) offsetof(struct policy, member)

static const size_t deny_lists[] = {
    AT(network.denied_domains), AT(network.denied_addresses), AT(network.denied_countries),
    AT(network.denied_asns),    AT(ssh.denied_hosts),
};

static struct rule_list *list_at(const struct policy *policy, size_t offset)
{
    return (struct rule_list *)((char *)policy + offset);
}

/* A managed list of countries narrows the others where any other would widen them. The service's
 * own list lies within the managed one already. */
static bool narrow_countries(struct rulebook *book, const struct rule_list *limit)
{
    const struct rule_list *own = &book->own->network.allowed_countries;
    struct rule_list both = {0};
    if (!limit->count)
        return true;
    if (!rule_list_append(&both, &book->arena, limit))
        return false;
    for (size_t i = 0; i < both.count; i++)
        both.items[i].origin.managed = true;
    for (size_t i = 0; i < own->count; i++)
        if (!own->items[i].origin.managed && !rule_list_add(&both, &book->arena, own->items[i]))
            return false;
    book->merged.network.allowed_countries = both;
    return true;
}

/* The way out is the service's, whatever a policy that also serves sandboxes says of it. */
static bool merge(struct rulebook *book, const struct policy *top)
{
    struct policy_network *network = &book->merged.network;
    book->merged = *book->own;
    network->geoip_databases = top->network.geoip_databases;
    network->parent_proxy = top->network.parent_proxy;
    network->upstream_proxy = top->network.upstream_proxy;
    if (!network->sni.text || text_equal(network->sni.text, "off") ||
        text_equal(top->network.sni.text, "strict"))
        network->sni = top->network.sni;
    for (size_t i = 0; i < COUNT_OF(deny_lists); i++) {
        struct rule_list both = {0};
        if (!rule_list_append(&both, &book->arena, list_at(top, deny_lists[i])) ||
            !rule_list_append(&both, &book->arena, list_at(book->own, deny_lists[i])))
            return false;
        *list_at(&book->merged, deny_lists[i]) = both;
    }
    return narrow_countries(book, &top->network.allowed_countries);
}

static bool load(struct rulebook *book, const struct policy *top, const char *name,
                 const struct place *place, struct error *error)
{
    book->merged = *top;
    if (name) {
        bool is_file = *name == '/';
        const struct policy_request request = {is_file ? name : NULL, is_file ? NULL : name};
        book->own = policy_load(&request, place, error);
        if (!book->own)
            return false;
        book->name = arena_text(&book->arena, name);
        if (!book->name || !merge(book, top))
            return fail_memory(error);
    }
    book->network = net_rules_build(&book->merged, NET_FOR_SERVICE, error);
    book->ssh = book->network ? ssh_rules_build(&book->merged, error) : NULL;
    return book->ssh != NULL;
}

struct rulebook *rulebook_get(struct rulebook **list, const struct policy *top,
                              const struct rule *name, const struct place *place,
                              struct error *error)
{
    char path[PATH_MAX];
    const char *key = name->text;
    if (rule_names_file(name)) {
        if (!rule_path(name, place, path, error))
            return NULL;
        key = path;
    }
    for (struct rulebook *book = *list; book; book = book->next)
        if (text_equal(book->name, key))
            return book;
    struct rulebook *book = calloc(1, sizeof *book);
    if (!book) {
        error_set(error, "out of memory");
        return NULL;
    }
    book->next = *list;
    *list = book;
    return load(book, top, key, place, error) ? book : NULL;
}

bool rulebook_make_binding(struct rulebook *book, const struct policy *top, struct error *error)
{
    struct rule_list allowed = {0};
    if (book->binding)
        return true;
    book->lenient = book->merged;
    for (size_t i = 0; i < COUNT_OF(deny_lists); i++)
        *list_at(&book->lenient, deny_lists[i]) = *list_at(top, deny_lists[i]);
    if (!rule_list_append(&allowed, &book->arena, &book->merged.network.allowed_domains) ||
        !rule_list_add(&allowed, &book->arena, (struct rule){.text = "*"}))
        return fail_memory(error);
    book->lenient.network.allowed_domains = allowed;
    book->lenient.network.sni = top->network.sni;
    book->lenient.network.allowed_countries = top->network.allowed_countries;
    book->binding = net_rules_build(&book->lenient, NET_FOR_SERVICE, error);
    return book->binding != NULL;
}

void rulebook_free_all(struct rulebook *list)
{
    for (struct rulebook *book = list, *next; book; book = next) {
        next = book->next;
        net_rules_free(book->network);
        net_rules_free(book->binding);
        ssh_rules_free(book->ssh);
        policy_free(book->own);
        arena_free(&book->arena);
        free(book);
    }
}
