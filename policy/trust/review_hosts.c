#include "policy/trust/review_hosts.h"

#include "base/text.h"
#include "policy/load/rule_list.h"
#include "policy/net/address_range.h"
#include "policy/net/domain_set.h"
#include "policy/net/hosts_entries.h"
#include "policy/net/request_rule.h"
#include <unistd.h>

struct host_review {
    struct trust_findings *findings;
    const struct field *field;
    struct domain_set ordinary; /* the entries that look harmless as they are spelled */
    char own_name[HOST_TEXT_SIZE];
};

bool host_of_entry(struct domain_pattern *pattern, const char *text)
{
    struct request_rule request;
    struct error ignored;
    if (!strchr(text, '/'))
        return domain_pattern_parse(pattern, text, &ignored);
    if (!request_rule_parse(&request, text, &ignored))
        return false;
    *pattern = request.host;
    return true;
}

bool host_rule_contains(const char *outer, const char *inner)
{
    struct domain_pattern wide, narrow;
    return host_of_entry(&wide, outer) && host_of_entry(&narrow, inner) &&
           domain_pattern_contains(&wide, &narrow);
}

/* What the entry opens, or NULL for an ordinary name. Naming an address lifts the guard on it, and
 * it may be this machine's. */
static const char *host_gain(const struct domain_pattern *pattern)
{
    struct address inner;
    const struct host *host = &pattern->host;
    if (pattern->reach == DOMAIN_ANY)
        return "allows every host";
    if (host_is_loopback(host))
        return "opens this machine's loopback";
    if (host->is_address) {
        bool embeds = address_embedded(&host->address, &inner);
        return address_classify(embeds ? &inner : &host->address) > CLASS_PRIVATE
                   ? "opens a guarded address"
                   : "opens an address, which may be on this machine or its local network";
    }
    return text_ends(host->text, "google.internal") ? "opens a guarded address" : NULL;
}

/* A name in the hosts file may be reached at its address there, even if that is guarded. */
static bool check_hosts_entry(void *context, const char *name, const struct address *address)
{
    struct host_review *hosts = context;
    struct domain_match match = {0};
    char target[ADDRESS_TEXT_SIZE];
    enum address_class class = address_classify(address);
    if (class == CLASS_UNSPECIFIED ||
        (class == CLASS_PUBLIC && !hosts_name_is_own(hosts->own_name, name)))
        return true;
    domain_set_match(&hosts->ordinary, name, 0, &match);
    if (!match.allow)
        return true;
    address_format(address, target);
    findings_add(hosts->findings, hosts->field->name, match.allow,
                 address_is_loopback(address) ? "opens this machine's loopback: " HOSTS_FILE
                                                " maps it to"
                                              : "opens what " HOSTS_FILE " maps it to:",
                 target);
    return hosts->findings->notes.count <= RULE_MAX_NOTES;
}

void review_hosts(const struct review *review, const struct field *field)
{
    AUTO_RULE_SET struct rule_set before = {0};
    const struct rule_list *list = field_value(field, review->project->policy);
    struct host_review hosts = {review->findings, field};
    struct trust_findings *findings = review->findings;
    findings->failed |= !rule_set_init(&before, field, field_value(field, review->baseline));
    for (size_t i = 0; i < list->count; i++) {
        const struct rule *entry = &list->items[i];
        struct domain_pattern pattern;
        if (origin_is_flag(&entry->origin) || origin_is_usual(&entry->origin) ||
            rule_set_find(&before, entry->text))
            continue;
        const char *gain =
            host_of_entry(&pattern, entry->text) ? host_gain(&pattern) : field->loosening.gain;
        if (gain)
            findings_add(findings, field->name, entry, gain, NULL);
        else
            findings->failed |= !domain_set_add(&hosts.ordinary, &pattern, entry, false);
    }
    if (gethostname(hosts.own_name, sizeof hosts.own_name - 1) != 0)
        hosts.own_name[0] = '\0';
    if (hosts.ordinary.table.count && !hosts_entries_read(HOSTS_FILE, check_hosts_entry, &hosts))
        findings_add(findings, field->name, &(struct rule){NULL, list->items->origin},
                     "can't be checked against all of " HOSTS_FILE, NULL);
    domain_set_free(&hosts.ordinary);
}
