#include "policy/packages/package_rules.h"

#include "base/text.h"
#include "policy/net/request_set.h"
#include <time.h>

/* The entries for one name or prefix form a chain, whose first link is in the table. */
struct package_entry {
    struct table_key key;
    const char *version;
    const struct rule *rule;
    struct package_entry *next;
};

bool package_pattern_valid(const char *text, struct error *error)
{
    struct package package;
    return package_parse(&package, text, true, error);
}

bool package_age_valid(const char *text, struct error *error)
{
    int64_t seconds;
    return package_age_parse(text, &seconds, error);
}

bool package_registry_valid(const char *text, struct error *error)
{
    struct registry registry;
    return registry_parse(&registry, text, error);
}

/* A deny ignores letter case, since many servers do. An exception holds for its spelling alone. */
static bool add_patterns(struct package_rules *rules, struct package_patterns *patterns,
                         const struct rule_list *list, struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        struct package package;
        char key[PACKAGE_TEXT_SIZE];
        if (!package_parse(&package, list->items[i].text, true, error))
            return false;
        package_key(&package, key);
        if (patterns == &rules->denies)
            lower_case(key);
        size_t length = strcspn(key, "*");
        struct table *table = key[length] ? &patterns->prefixes : &patterns->exact;
        struct package_entry *first = table_find(table, key, length);
        struct package_entry *entry = arena_alloc(&rules->arena, 1, sizeof *entry);
        if (!entry)
            return fail_memory(error);
        *entry = (struct package_entry){{arena_text(&rules->arena, key), length},
                                        arena_text(&rules->arena, package.version),
                                        &list->items[i],
                                        first ? first->next : NULL};
        if (!entry->key.bytes || !entry->version || (!first && !table_add(table, &entry->key)))
            return fail_memory(error);
        if (first)
            first->next = entry;
    }
    return true;
}

static bool add_registry(struct package_rules *rules, const struct registry *registry,
                         struct error *error)
{
    struct registry *all =
        arena_grow(&rules->arena, rules->registries, rules->registry_count, sizeof *all);
    if (!all)
        return fail_memory(error);
    rules->registries = all;
    all[rules->registry_count++] = *registry;
    return true;
}

/* A registry of which only the shapes are known matters to readOnly alone, unless it shares its
 * host with another. */
static bool add_registries(struct package_rules *rules, struct error *error)
{
    const struct rule_list *listed = &rules->section->registries;
    struct registry registry;
    if (listed->count > POLICY_MAX_REGISTRIES)
        return fail(error, "packages.registries has more than the limit of %d entries",
                    POLICY_MAX_REGISTRIES);
    for (size_t i = 0; registry_builtin(&registry, i); i++) {
        bool matters =
            registry.ecosystem || rules->section->read_only.on ||
            package_rules_watch(rules, &(struct endpoint){registry.place.host.host, 443});
        if (matters && !add_registry(rules, &registry, error))
            return false;
    }
    for (size_t i = 0; i < listed->count; i++) {
        if (!registry_parse(&registry, listed->items[i].text, error))
            return false;
        registry.rule = &listed->items[i];
        if (!add_registry(rules, &registry, error))
            return false;
    }
    return true;
}

static void note_in_force(struct package_rules *rules, bool in_force, const char *field,
                          struct rule rule)
{
    if (!in_force)
        return;
    rules->managed |= rule.origin.managed;
    if (!rules->field) {
        rules->field = field;
        rules->rule = rule;
    }
}

bool package_rules_build(struct package_rules *rules, const struct policy_packages *section,
                         struct error *error)
{
    *rules = (struct package_rules){.section = section,
                                    .minimum_age = package_age_of(section->minimum_age.text)};
    note_in_force(rules, rules->minimum_age > 0, PACKAGES_MINIMUM_AGE, section->minimum_age);
    note_in_force(rules, section->block_malware.on, PACKAGES_BLOCK_MALWARE,
                  (struct rule){"true", section->block_malware.origin});
    if (section->deny.count)
        note_in_force(rules, true, PACKAGES_DENY, section->deny.items[0]);
    rules->judges_versions = rules->field != NULL;
    note_in_force(rules, section->read_only.on, PACKAGES_READ_ONLY,
                  (struct rule){"true", section->read_only.origin});
    note_in_force(rules, section->private_caches.on, PACKAGES_PRIVATE_CACHES,
                  (struct rule){"true", section->private_caches.origin});
    return !rules->field || (add_registries(rules, error) &&
                             add_patterns(rules, &rules->denies, &section->deny, error) &&
                             add_patterns(rules, &rules->exceptions, &section->except, error));
}

void package_rules_free(struct package_rules *rules)
{
    table_free(&rules->denies.exact);
    table_free(&rules->denies.prefixes);
    table_free(&rules->exceptions.exact);
    table_free(&rules->exceptions.prefixes);
    arena_free(&rules->arena);
    *rules = (struct package_rules){0};
}

bool package_rules_watch(const struct package_rules *rules, const struct endpoint *target)
{
    for (size_t i = 0; i < rules->registry_count; i++)
        if (registry_serves(&rules->registries[i], target))
            return true;
    return false;
}

void package_rules_list_hosts(const struct package_rules *rules, struct strvec *hosts)
{
    for (size_t i = 0; i < rules->registry_count; i++) {
        char name[DOMAIN_TEXT_SIZE];
        domain_pattern_name(&rules->registries[i].place.host, name);
        if (!strvec_has(hosts, name))
            strvec_add(hosts, name);
    }
}

/* A private host may serve more than a registry. An entry of allowedRequests opens that, if it is
 * from a flag or from the file that names the registry. */
bool package_rules_leave_alone(const struct registry_match *match, const struct verdict *so_far)
{
    if (!match->registry)
        return true;
    const struct rule *entry = match->registry->rule;
    return entry && !match->inside && match->shape == SHAPE_UNKNOWN && verdict_allows(so_far) &&
           text_equal(so_far->rule, ALLOWED_REQUESTS) &&
           (text_equal(so_far->origin.file, entry->origin.file) ||
            (origin_is_flag(&so_far->origin) && !entry->origin.managed));
}

struct verdict package_rules_judge_shape(const struct package_rules *rules, const char *method,
                                         bool carries, enum request_shape shape)
{
    const struct opt_bool *read_only = &rules->section->read_only;
    bool reads = text_equal(method, "GET") || text_equal(method, "HEAD");
    bool audits = shape == SHAPE_AUDIT && text_equal(method, "POST");
    if (read_only->on && (!reads || carries) && !audits) {
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_URL, PACKAGES_READ_ONLY,
                            &(struct rule){"true", read_only->origin}, GRANT_NONE);
        verdict.reason = "the registry is read-only";
        verdict.advice = verdict.advice ? verdict.advice : "publish from outside the sandbox";
        return verdict;
    }
    if (shape == SHAPE_UNKNOWN && reads && (read_only->on || rules->judges_versions))
        return (struct verdict){.kind = KIND_URL,
                                .rule = PACKAGES_REGISTRIES,
                                .reason = "this is not a package URL that picket knows",
                                .advice =
                                    "check the registry's path and kind in packages.registries"};
    return (struct verdict){VERDICT_ALLOW, KIND_URL};
}

static size_t find_chains(const struct package_patterns *patterns, const char *key,
                          const struct package_entry **chains)
{
    size_t length = strlen(key), count = 0;
    if ((chains[count] = table_find(&patterns->exact, key, length)))
        count++;
    for (; patterns->prefixes.count && length; length--)
        if ((chains[count] = table_find(&patterns->prefixes, key, length)))
            count++;
    return count;
}

void package_case_open(struct package_case *judged, const struct package_rules *rules,
                       const struct malware_list *malware, const struct package *package)
{
    char key[PACKAGE_TEXT_SIZE];
    judged->rules = rules;
    judged->package = *package;
    judged->now = time(NULL);
    judged->malware =
        rules->section->block_malware.on ? malware_list_find(malware, package) : (struct cursor){0};
    package_key(package, key);
    judged->exception_count = find_chains(&rules->exceptions, key, judged->exceptions);
    lower_case(key);
    judged->deny_count = find_chains(&rules->denies, key, judged->denies);
}

/* Returns an entry that covers the case's version, and a managed one if there is any. */
static const struct rule *find_entry(const struct package_case *judged,
                                     const struct package_entry *const *chains, size_t count)
{
    const struct package *package = &judged->package;
    const struct rule *found = NULL;
    for (size_t i = 0; i < count; i++) {
        for (const struct package_entry *entry = chains[i]; entry; entry = entry->next) {
            bool covers = !*entry->version ||
                          (*package->version &&
                           package->ecosystem->compare(entry->version, package->version) == 0);
            if (covers && (!found || entry->rule->origin.managed))
                found = entry->rule;
        }
    }
    return found;
}

static struct verdict refuse_package(const char *field, const struct rule *rule, const char *reason)
{
    struct verdict verdict = verdict_of_rule(VERDICT_DENY, KIND_URL, field, rule, GRANT_PACKAGE);
    verdict.reason = reason;
    return verdict;
}

static struct verdict judge_age(struct package_case *judged, int64_t published)
{
    AUTO_BUFFER struct buffer age = {0};
    const struct rule *rule = &judged->rules->section->minimum_age;
    if (published == PACKAGE_DATE_PENDING)
        return verdict_of_rule(VERDICT_ASK, KIND_URL, PACKAGES_MINIMUM_AGE, rule, GRANT_NONE);
    if (!published)
        return refuse_package(PACKAGES_MINIMUM_AGE, rule, "the registry gives no date for it");
    if (judged->now - published >= judged->rules->minimum_age)
        return (struct verdict){VERDICT_ALLOW, KIND_URL};
    package_add_age(judged->now - published, &age);
    text_format(judged->reason, sizeof judged->reason, "it is only %s old", buffer_text(&age));
    return refuse_package(PACKAGES_MINIMUM_AGE, rule, judged->reason);
}

struct verdict package_case_judge(struct package_case *judged, const char *version,
                                  int64_t published)
{
    const struct policy_packages *section = judged->rules->section;
    char id[MALWARE_ID_SIZE];
    text_copy(judged->package.version, sizeof judged->package.version, version);
    const struct rule *deny = find_entry(judged, judged->denies, judged->deny_count);
    if (deny) {
        struct verdict verdict =
            verdict_of_rule(VERDICT_DENY, KIND_URL, PACKAGES_DENY, deny, GRANT_NONE);
        verdict.advice = verdict.advice ? verdict.advice : "take it out of packages.deny";
        return verdict;
    }
    const struct rule *exception = find_entry(judged, judged->exceptions, judged->exception_count);
    if ((!exception || section->block_malware.origin.managed) &&
        malware_lines_match(judged->malware, &judged->package, id)) {
        text_format(judged->reason, sizeof judged->reason, "it is listed as malicious (%s)", id);
        return refuse_package(PACKAGES_BLOCK_MALWARE,
                              &(struct rule){"true", section->block_malware.origin},
                              judged->reason);
    }
    if (*version && judged->rules->minimum_age &&
        (!exception || section->minimum_age.origin.managed))
        return judge_age(judged, published);
    return exception
               ? verdict_of_rule(VERDICT_ALLOW, KIND_URL, PACKAGES_EXCEPT, exception, GRANT_NONE)
               : (struct verdict){VERDICT_ALLOW, KIND_URL};
}
