#include "policy/trust/trust_review.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/load/rule_list.h"
#include "policy/load/rule_path.h"
#include "policy/net/address_range.h"
#include "policy/net/domain_set.h"
#include "policy/sensitive.h"
#include <string.h>

struct review {
    const struct ruleset *ruleset;
    const struct policy_source *first, *project;
    char home[PATH_MAX], folder[PATH_MAX]; /* the project's; both with links resolved */
    struct policy *usual;                  /* the code template, once it is needed */
    struct trust_findings *findings;
    const char *last; /* the entry of the latest note */
    bool failed;
};

static bool is_any_host(const char *text)
{
    struct domain_pattern pattern;
    struct error ignored;
    return domain_pattern_parse(&pattern, text, &ignored) && pattern.reach == DOMAIN_ANY;
}

static bool is_host_loopback(const char *text)
{
    struct domain_pattern pattern;
    struct error ignored;
    return domain_pattern_parse(&pattern, text, &ignored) && host_is_loopback(&pattern.host);
}

static bool is_guarded(const struct address *address)
{
    struct address inner;
    return address_classify(address_embedded(address, &inner) ? &inner : address) > CLASS_PRIVATE;
}

/* Google's machines have that name in their hosts file, which lifts the guard. */
static bool is_guarded_host(const char *text)
{
    struct domain_pattern pattern;
    struct error ignored;
    if (!domain_pattern_parse(&pattern, text, &ignored) || host_is_loopback(&pattern.host))
        return false;
    return pattern.host.is_address ? is_guarded(&pattern.host.address)
                                   : text_ends(pattern.host.text, "google.internal");
}

/* Of the guarded ranges, only the link-local ones fit inside a public /8. */
static bool is_guarded_range(const char *text)
{
    static const struct address link_local[] = {{AF_INET, {169, 254}}, {AF_INET6, {0xfe, 0x80}}};
    struct address_range range;
    struct error ignored;
    return address_range_parse(&range, text, &ignored) &&
           (range.prefix < 8 || is_guarded(&range.first) ||
            address_range_has(&range, &link_local[0]) || address_range_has(&range, &link_local[1]));
}

static bool is_host(const char *text)
{
    return text_equal(text, "host");
}

static bool is_off(const char *text)
{
    return text_equal(text, "off");
}

static bool is_proxy(const char *text)
{
    return !text_equal(text, "none");
}

/* With no test, any value is a risk. */
static const struct setting {
    const char *field;
    bool (*test)(const char *text);
    const char *does;
} settings[] = {
    {"network.allowedDomains", is_any_host, "allows every host"},
    {"network.allowedDomains", is_host_loopback, "opens this machine's loopback"},
    {"network.allowedDomains", is_guarded_host, "opens a guarded address"},
    {"network.allowLocalOutboundPorts", NULL, "opens a service that runs outside the sandbox"},
    {"network.allowedAddresses", is_guarded_range, "opens guarded addresses, or nearly all"},
    {"network.mode", is_host, "switches the network's isolation off"},
    {"network.upstreamProxy", is_proxy, "sends traffic to a proxy of its choice"},
    {"network.parentProxy", is_proxy, "sends traffic through a proxy of its choice"},
    {"network.allowAllUnixSockets", NULL, "opens every service of this machine"},
    {"network.allowUnixSockets", NULL, "opens a service that runs outside the sandbox"},
    {"filesystem.allowGitConfig", NULL, "lets git be made to run any program later"},
    {"filesystem.shareTmp", NULL, "opens other programs' temporary files"},
    {"devices.mode", is_host, "opens every device"},
    {"devices.allow", NULL, "opens a device"},
    {"macos.mach.lookup", NULL, "opens services that run outside the sandbox"},
    {"audit.file", NULL, "has picket write to a file of its choice"},
    {"audit.level", is_off, "switches the audit log off"},
};

const struct policy_source *trust_review_project(const struct policy *policy)
{
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].kind == SOURCE_PROJECT)
            return &policy->sources[i];
    return NULL;
}

const struct policy_source *trust_review_first_source(const struct policy *policy)
{
    const struct policy_source *first = trust_review_project(policy);
    while (first && first > policy->sources && first[-1].kind != SOURCE_USER)
        first--;
    return first;
}

static bool is_projects(const struct review *review, const struct origin *origin)
{
    const char *name = origin->file;
    if (origin_is_template(origin))
        name += strlen(TEMPLATE_ORIGIN);
    for (const struct policy_source *source = review->first; source <= review->project; source++)
        if (text_equal(source->name, name))
            return !origin->managed;
    return false;
}

static void note(struct review *review, const char *field, const struct rule *rule,
                 const char *does, const char *target)
{
    struct trust_findings *findings = review->findings;
    if (target)
        strvec_add(&findings->targets, target);
    /* `**` stands for a rule under each writable path; the first speaks for all. */
    if (target && review->last == rule->text && text_starts(rule->text, "**"))
        return;
    review->last = rule->text;
    review->failed |=
        !rule_list_note(&findings->notes, &findings->arena, rule->origin, "%s%s%.200s%s %s%s",
                        field, rule->text ? " \"" : "", rule->text ? rule->text : "",
                        rule->text ? "\"" : "", does, target ? target : "");
}

static void review_value(struct review *review, const struct setting *setting,
                         const struct field *field, struct rule rule)
{
    if (!is_projects(review, &rule.origin) || (setting->test && !setting->test(rule.text)))
        return;
    if (field->syntax == SYNTAX_PROXY_URL)
        rule.text = NULL;
    note(review, field->name, &rule, setting->does, NULL);
}

static void review_setting(struct review *review, const struct setting *setting)
{
    const struct field *field = field_find(setting->field);
    struct rule entry;
    for (size_t i = 0; field_entry(field, review->ruleset->policy, i, &entry); i++)
        review_value(review, setting, field, entry);
}

/* By where the rule leads, unless the usual entry is a glob. */
static bool is_within_usual(const struct review *review, const struct fs_rule *rule,
                            const char *usual)
{
    char path[PATH_MAX];
    if (*usual != '~' || !text_format(path, sizeof path, "%s%s", review->home, usual + 1))
        return false;
    if (text_ends(path, "/**"))
        path_up(path);
    return path_within(rule->base, path) || text_equal(rule->source.text, usual);
}

/* The caches and the agents' folders that the code template grants too. */
static bool is_usual(struct review *review, const struct fs_rule *rule)
{
    struct error ignored;
    if (origin_is_template(&rule->source.origin) || is_within_usual(review, rule, "~/.cache"))
        return true;
    if (!review->usual)
        review->usual = policy_load(&(struct policy_request){.template_name = "code"},
                                    &review->ruleset->context, &ignored);
    for (size_t i = 0; review->usual && i < review->usual->filesystem.allow_write.count; i++)
        if (is_within_usual(review, rule, review->usual->filesystem.allow_write.items[i].text))
            return true;
    return false;
}

static bool in_project(const struct review *review, const struct fs_rule *rule)
{
    return path_within(rule->base, review->folder) &&
           !(review->home[0] && path_within(review->home, review->folder));
}

/* By spelling, since where these lead differs from one system or run to the next. */
static bool is_scratch(const struct fs_rule *rule)
{
    static const char *const names[] = {"/tmp",      "/tmp/**",  "/private/tmp", "/private/tmp/**",
                                        "/dev/null", "/dev/tty", "/dev/stdout",  "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(rule->source.text, names[i]))
            return true;
    return text_equal(rule->base, "/tmp") && !rule->glob.count;
}

/* Any other folder may hold the user's other projects, or something that runs unconfined. */
static bool write_is_risky(struct review *review, const struct fs_rule *rule)
{
    if (in_project(review, rule) ||
        fs_is_sandbox_private(review->ruleset->filesystem, rule->base) || is_scratch(rule))
        return false;
    return !(review->home[0] && path_within(rule->base, review->home) && is_usual(review, rule));
}

/* Every protected name in a project starts with a dot, so an exception can't reach one if it is for
 * the likes of .env and keys, or for one plain file. */
static bool exception_is_risky(const struct review *review, const struct fs_rule *rule)
{
    struct stat status;
    const struct fs_glob *glob = &rule->glob;
    const char *name = glob->count ? glob->parts[glob->count - 1] : path_base(rule->base);
    bool folder = !glob->count && stat(rule->base, &status) == 0 && S_ISDIR(status.st_mode);
    bool secret = text_starts(name, ".env") || text_ends(name, ".pem") || text_ends(name, ".key");
    if (origin_is_template(&rule->source.origin))
        return false;
    if (rule->effect == FS_EXCEPT_READ)
        return !in_project(review, rule);
    if (secret && !folder)
        return false;
    return !in_project(review, rule) || glob->count || folder ||
           strstr(rule->base + strlen(review->folder), "/.");
}

/* Where reads need a grant, the user or the project wanted the home folder out of sight. */
static bool read_is_risky(const struct review *review, const struct fs_rule *rule)
{
    struct sensitive found;
    const struct fs_rules *rules = review->ruleset->filesystem;
    const char *home = review->home;
    bool extends_users = review->first != review->ruleset->policy->sources;
    if (!rules->reads_need_grant || !*home || in_project(review, rule) ||
        origin_is_template(&rule->source.origin))
        return false;
    return path_within(home, rule->base) || (extends_users && path_within(rule->base, home)) ||
           sensitive_find(rules, rule, FS_READ, home, &found);
}

static const char *path_risk(struct review *review, const struct fs_rule *rule)
{
    if (rule->effect == FS_ALLOW_WRITE)
        return write_is_risky(review, rule) ? "allows writing to " : NULL;
    if (rule->effect == FS_ALLOW_READ || rule->effect == FS_ALLOW_EXECUTE)
        return read_is_risky(review, rule) ? "allows reading " : NULL;
    return exception_is_risky(review, rule) ? "lifts protection in " : NULL;
}

static void review_paths(struct review *review)
{
    FS_EACH (rule, review->ruleset->filesystem, FS_EXCEPT_READ, FS_ALLOW_EXECUTE) {
        if (!sensitive_rule_is_written(rule) || !is_projects(review, &rule->source.origin))
            continue;
        const char *does = path_risk(review, rule);
        if (does)
            note(review, rule->field, &rule->source, does, rule->base);
    }
}

static void note_each(struct review *review, const char *field, const struct rule_list *list,
                      const char *does)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_projects(review, &list->items[i].origin))
            note(review, field, &list->items[i], does, NULL);
}

/* What is harmless in itself, but takes away from what was there before. */
static void review_widenings(struct review *review)
{
    const struct policy *policy = review->ruleset->policy;
    const struct rule_list *passed = &policy->env.allow;
    const struct opt_u64 *days = &policy->audit.keep_days;
    note_each(review, "remove.filesystem.denyRead", &policy->unhidden, "makes it readable");
    note_each(review, "remove.env.deny", &policy->unhidden_variables, "makes it readable");
    note_each(review, "remove.env.allow", &policy->unlisted_variables,
              "may let every variable pass");
    if (passed->count && !passed->items->origin.managed &&
        !is_projects(review, &passed->items->origin))
        note_each(review, "env.allow", passed, "passes more variables than your own policy");
    if (days->value && days->value < AUDIT_DEFAULT_KEEP_DAYS && is_projects(review, &days->origin))
        note(review, "audit.keepDays", &(struct rule){NULL, days->origin},
             "has the records of all your runs deleted early", NULL);
}

static bool stays_unreadable(const struct ruleset *ruleset, const char *entry)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    struct error ignored;
    return context_expand(&ruleset->context, entry, path, &ignored) &&
           fs_check(ruleset->filesystem, FS_READ, path, resolved).outcome == VERDICT_DENY;
}

static void note_dropped(struct review *review, const char *name, const char *entry)
{
    char field[64];
    text_format(field, sizeof field, "your own policy's %s", name);
    note(review, field, &(struct rule){entry, {review->project->name}},
         "is dropped, since this one does not extend \"@base\"", NULL);
}

/* The first entry that is gone speaks for all. */
static void review_dropped_list(struct review *review, const struct policy *user, const char *name,
                                bool (*still_holds)(const struct ruleset *ruleset,
                                                    const char *entry))
{
    AUTO_RULE_SET struct rule_set kept = {0};
    const struct field *field = field_find(name);
    const struct rule_list *own = field_value(field, user);
    review->failed |= !rule_set_init(&kept, field, field_value(field, review->ruleset->policy));
    for (size_t i = 0; !review->failed && i < own->count; i++) {
        const char *entry = own->items[i].text;
        if (!rule_set_find(&kept, entry) && !(still_holds && still_holds(review->ruleset, entry))) {
            note_dropped(review, name, entry);
            return;
        }
    }
}

/* Leaving out "@base" drops the user's denies without a word; with a host to send to, that is all
 * that a theft needs. */
static void review_dropped_denies(struct review *review)
{
    const struct policy *policy = review->ruleset->policy;
    char path[PATH_MAX];
    struct error ignored;
    if (review->first != policy->sources || !discover_user(&review->ruleset->context, path) ||
        !(policy->network.allowed_domains.count || policy->network.allowed_addresses.count))
        return;
    struct policy *user =
        policy_load(&(struct policy_request){path}, &review->ruleset->context, &ignored);
    review->failed |= !user;
    if (!user)
        return;
    review_dropped_list(review, user, "filesystem.denyRead", stays_unreadable);
    review_dropped_list(review, user, "env.deny", NULL);
    if (user->env.allow.count && !user->env.allow.items->origin.managed)
        note_dropped(review, "env.allow", NULL);
    if ((user->filesystem.default_deny_read.on || user->filesystem.strict_deny_read.on) &&
        !review->ruleset->filesystem->reads_need_grant)
        note_dropped(review, "filesystem.defaultDenyRead", NULL);
    policy_free(user);
}

static void pin_sources(struct review *review, const struct policy *own)
{
    char digest[DIGEST_SIZE];
    for (size_t i = 0; own && i < own->source_count; i++) {
        enum policy_source_kind kind = own->sources[i].kind;
        if (kind == SOURCE_TEMPLATE || kind == SOURCE_USER || kind == SOURCE_MANAGED)
            continue;
        digest_text(own->sources[i].text, digest);
        strvec_add(&review->findings->digests, digest);
    }
}

/* A file that can't be loaded adds nothing, and ends the trust once it can. */
static void pin_client_files(struct review *review, size_t index, struct strvec *pinned)
{
    char path[PATH_MAX];
    struct error ignored;
    const struct ruleset *ruleset = review->ruleset;
    const struct rule *name = &ruleset->policy->proxy.clients[index].policy;
    if (!rule_names_file(name) || !rule_path(name, &ruleset->context, path, &ignored) ||
        strvec_has(pinned, path))
        return;
    strvec_add(pinned, path);
    if (ruleset->client_policies) {
        pin_sources(review, ruleset->client_policies[index]);
        return;
    }
    struct policy *own = policy_load(&(struct policy_request){path}, &ruleset->context, &ignored);
    pin_sources(review, own);
    policy_free(own);
}

static void review_clients(struct review *review)
{
    const struct policy_proxy *proxy = &review->ruleset->policy->proxy;
    AUTO_STRVEC struct strvec pinned = {0};
    for (size_t i = 0; i < proxy->client_count; i++) {
        const struct policy_client *client = &proxy->clients[i];
        if (!is_projects(review, &client->name.origin))
            continue;
        note(review, "proxy.clients", &client->name, "lets a client in, on terms of its own", NULL);
        pin_client_files(review, i, &pinned);
    }
}

bool trust_review_run(const struct ruleset *ruleset, struct trust_findings *findings,
                      struct error *error)
{
    char folder[PATH_MAX];
    struct review review = {ruleset, trust_review_first_source(ruleset->policy),
                            trust_review_project(ruleset->policy), .findings = findings};
    if (!review.project)
        return true;
    sensitive_home(&ruleset->context, review.home);
    text_copy(folder, sizeof folder, review.project->name);
    path_up(folder);
    path_resolve(folder, NULL, review.folder);
    review_paths(&review);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        review_setting(&review, &settings[i]);
    review_widenings(&review);
    review_dropped_denies(&review);
    review_clients(&review);
    policy_free(review.usual);
    return !(review.failed || findings->targets.failed || findings->digests.failed) ||
           fail_memory(error);
}

void trust_findings_free(struct trust_findings *findings)
{
    strvec_free(&findings->targets);
    strvec_free(&findings->digests);
    arena_free(&findings->arena);
    *findings = (struct trust_findings){0};
}
