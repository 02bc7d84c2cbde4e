/* A record is {"v": 1, "policy": PATH, "files": {PATH: SHA-256, ...}, "targets": [TEXT, ...],
 * "links": "apart"}, in a file of the folder `trust` that is named by the SHA-256 of the policy's
 * path. The targets are absolute paths, then the digests of the clients' files. In a record without
 * "links", the targets also stand for consent to the symlinks that lead there. A record holds no
 * text of a policy, which may have a password in it. */
#include "policy/trust/trust.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_redirect.h"
#include "policy/load/discover.h"
#include "policy/trust/trust_review.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define VERSION "1"
#define MAX_NESTED_POLICIES 8

static bool record_path(const struct ruleset *ruleset, char path[PATH_MAX], struct error *error)
{
    char name[DIGEST_SIZE];
    const struct policy_source *project = policy_project(ruleset->policy);
    if (!project)
        return fail(error, "no project's policy applies in %s", ruleset->context.cwd);
    if (!ruleset->context.state[0])
        return fail(error, "there is nowhere to record trust; set HOME or XDG_STATE_HOME");
    digest_text(project->name, name);
    return text_format(path, PATH_MAX, "%s/trust/%s.json", ruleset->context.state, name) ||
           fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
}

/* Appends the part of a record that comes before its targets. */
static void add_head(const struct policy *policy, struct buffer *out)
{
    const struct policy_source *project = policy_project(policy);
    buffer_add_text(out, "{\"v\": " VERSION ", \"policy\": ");
    text_add_json(out, project->name);
    buffer_add_text(out, ", \"files\": {");
    for (const struct policy_source *source = policy->sources; source <= project; source++) {
        char digest[DIGEST_SIZE];
        if (source->kind == SOURCE_TEMPLATE || source->kind == SOURCE_MANAGED ||
            (source->of_user && source < project))
            continue;
        digest_text(source->text, digest);
        text_add_json(out, source->name);
        buffer_printf(out, ": \"%s\"%s", digest, source < project ? ", " : "}");
    }
}

static bool has_target(const struct jsonc_node *list, const char *target)
{
    for (const struct jsonc_node *known = list ? list->first : NULL; known; known = known->next)
        if (text_equal(jsonc_string(known), target))
            return true;
    return false;
}

static bool is_digest(const char *text)
{
    return text && strlen(text) == DIGEST_SIZE - 1 && !strchr(text, '/');
}

/* The digests must match exactly. Otherwise one trusted file could be swapped for another. */
static bool has_digests(const struct jsonc_node *list, const struct strvec *digests)
{
    const struct jsonc_node *known = list ? list->first : NULL;
    while (known && !is_digest(jsonc_string(known)))
        known = known->next;
    for (size_t i = 0; i < digests->count; i++, known = known->next)
        if (!known || !text_equal(jsonc_string(known), digests->items[i]))
            return false;
    return !known;
}

/* Reads the record, if there is one for the policy's files as they are now. */
static bool read_record(const struct ruleset *ruleset, struct jsonc *record)
{
    AUTO_BUFFER struct buffer head = {0};
    char path[PATH_MAX];
    struct error ignored;
    if (!record_path(ruleset, path, &ignored) || !jsonc_read(record, path, &ignored))
        return false;
    add_head(ruleset->policy, &head);
    return !head.failed && text_starts(buffer_text(&record->text), head.data);
}

static bool is_accepted(const struct ruleset *ruleset, const struct trust_findings *findings)
{
    AUTO_JSONC struct jsonc record = {0};
    if (!read_record(ruleset, &record))
        return false;
    const struct jsonc_node *list = jsonc_member(record.root, "targets");
    for (size_t i = 0; i < findings->targets.count; i++)
        if (!has_target(list, findings->targets.items[i]))
            return false;
    return has_digests(list, &findings->digests);
}

/* The folder from which to look for the policy above this one. "" if there is none. */
static void folder_above(const struct policy *policy, char out[PATH_MAX])
{
    text_copy(out, PATH_MAX, policy_project(policy)->name);
    path_up(out);
    if (!path_up(out))
        *out = '\0';
}

static bool fail_in_baseline(const struct ruleset *ruleset, struct error *error)
{
    return fail_within(error, "can't compare %s with the policy that it replaces",
                       policy_project(ruleset->policy)->name);
}

static bool is_trusted(const struct ruleset *ruleset, bool *trusted, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    bool reviewed = trust_pending(ruleset, &findings, error);
    *trusted = reviewed && !findings.notes.count;
    return reviewed;
}

/* An untrusted policy further up is no ground for anything, but its denies count. So if the nearest
 * one is untrusted, the comparison goes on with each one above it, and then with the user's. */
bool trust_review(const struct ruleset *ruleset, struct trust_findings *findings,
                  struct error *error)
{
    char folder[PATH_MAX], found[PATH_MAX];
    const struct policy_request request = {.search_from = folder};
    if (!policy_project(ruleset->policy))
        return true;
    folder_above(ruleset->policy, folder);
    for (unsigned depth = 0;; depth++) {
        bool trusted = false, reviewed = true;
        if (depth == MAX_NESTED_POLICIES)
            return fail(error, "%s lies inside more than %d other policies; delete some of them",
                        policy_project(ruleset->policy)->name, MAX_NESTED_POLICIES);
        if (!depth && discover_project(folder, found)) {
            struct ruleset *nearest = ruleset_load(&request, &ruleset->context, error);
            reviewed = nearest && is_trusted(nearest, &trusted, error);
            ruleset_free(nearest);
        }
        struct policy *baseline = reviewed ? policy_load(&request, &ruleset->context, error) : NULL;
        reviewed = baseline && trust_review_run(ruleset, baseline, findings, error);
        bool last = !reviewed || trusted || !policy_project(baseline);
        if (!last)
            folder_above(baseline, folder);
        policy_free(baseline);
        if (!reviewed)
            return fail_in_baseline(ruleset, error);
        if (last)
            break;
    }
    trust_review_pin_clients(ruleset, findings);
    return !findings->failed || fail_memory(error);
}

bool trust_pending(const struct ruleset *ruleset, struct trust_findings *findings,
                   struct error *error)
{
    if (!trust_review(ruleset, findings, error))
        return false;
    if (findings->notes.count && is_accepted(ruleset, findings))
        trust_findings_free(findings);
    return true;
}

struct ruleset *trust_load_baseline(const struct ruleset *ruleset,
                                    const struct policy_request *request, struct error *error)
{
    char folder[PATH_MAX];
    const struct policy_request above = {
        .grants = request->grants, .grant_count = request->grant_count, .search_from = folder};
    folder_above(ruleset->policy, folder);
    for (;;) {
        bool trusted = false;
        struct ruleset *baseline = ruleset_load(&above, &ruleset->context, error);
        bool reviewed = baseline && is_trusted(baseline, &trusted, error);
        if (trusted)
            return baseline;
        if (reviewed)
            folder_above(baseline->policy, folder);
        ruleset_free(baseline);
        if (!reviewed)
            return NULL;
    }
}

/* Whether other grants give all that the redirected one would. */
static bool is_granted_anyway(const struct fs_rules *rules, const struct fs_rule *rule)
{
    bool reads = rule->effect == FS_ALLOW_READ || rule->effect == FS_ALLOW_EXECUTE;
    if (reads && !rules->reads_need_grant && !fs_is_sandbox_private(rules, rule->base))
        return true;
    FS_EACH (other, rules, reads ? FS_ALLOW_WRITE : rule->effect, rule->effect)
        if (!(other->flags & FS_SANDBOX_PRIVATE) && !fs_is_sandbox_private(rules, other->base) &&
            fs_contains(other, rule))
            return true;
    return false;
}

static bool is_pending_link(const struct fs_rules *rules, const struct fs_redirect *redirect)
{
    return !redirect->followed && !is_granted_anyway(rules, &redirect->rule);
}

bool trust_pending_links(const struct ruleset *ruleset, struct trust_findings *findings,
                         struct error *error)
{
    const struct fs_rules *rules = ruleset->filesystem;
    char target[2 * PATH_MAX + 32];
    for (size_t i = 0; i < rules->redirect_count; i++) {
        const struct fs_redirect *redirect = &rules->redirects[i];
        const struct fs_rule *rule = &redirect->rule;
        text_format(target, sizeof target, "%s, through the symlink %s", rule->base,
                    redirect->link);
        if (is_pending_link(rules, redirect))
            findings_add(findings, rule->field, &rule->source,
                         field_find(rule->field)->loosening.gain, target);
    }
    return !findings->failed || fail_memory(error);
}

/* With `targets`, only the symlinks that lead to one of them. */
static bool consent_to_links(struct ruleset *ruleset, const struct jsonc_node *targets,
                             struct error *error)
{
    const struct fs_rules *rules = ruleset->filesystem;
    bool any = false;
    for (size_t i = 0; i < rules->redirect_count; i++) {
        const struct fs_redirect *redirect = &rules->redirects[i];
        if (!is_pending_link(rules, redirect) ||
            (targets && !has_target(targets, redirect->rule.base)))
            continue;
        if (!fs_redirect_consent(&ruleset->context, redirect, true, error))
            return false;
        any = true;
    }
    return !any || ruleset_rebuild_paths(ruleset, error);
}

bool trust_accept_links(struct ruleset *ruleset, struct error *error)
{
    return consent_to_links(ruleset, NULL, error);
}

bool trust_migrate_links(struct ruleset *ruleset, struct error *error)
{
    AUTO_JSONC struct jsonc record = {0};
    if (!ruleset->filesystem->redirect_count || !read_record(ruleset, &record) ||
        jsonc_member(record.root, "links") || !jsonc_member(record.root, "targets"))
        return true;
    return consent_to_links(ruleset, jsonc_member(record.root, "targets"), error);
}

bool trust_accept(const struct ruleset *ruleset, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer record = {0};
    char path[PATH_MAX], folder[PATH_MAX];
    if (!record_path(ruleset, path, error) || !trust_review(ruleset, &findings, error))
        return false;
    add_head(ruleset->policy, &record);
    buffer_add_text(&record, ", \"targets\": [");
    for (size_t i = 0; i < findings.digests.count; i++)
        strvec_add(&findings.targets, findings.digests.items[i]);
    for (size_t i = 0; i < findings.targets.count; i++) {
        buffer_add_text(&record, i ? ", " : "");
        text_add_json(&record, findings.targets.items[i]);
    }
    buffer_add_text(&record, "], \"links\": \"apart\"}\n");
    if (record.failed || findings.targets.failed)
        return fail_memory(error);
    text_copy(folder, sizeof folder, path);
    path_up(folder);
    return file_make_folders(folder, 0700, error) &&
           file_replace(path, record.data, record.size, 0600, error);
}

bool trust_accept_if_risky(const struct ruleset *ruleset, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    return trust_review(ruleset, &findings, error) &&
           (!findings.notes.count || trust_accept(ruleset, error));
}

bool trust_revoke(const struct ruleset *ruleset, struct error *error)
{
    const struct fs_rules *rules = ruleset->filesystem;
    char path[PATH_MAX];
    for (size_t i = 0; i < rules->redirect_count; i++)
        if (!fs_redirect_consent(&ruleset->context, &rules->redirects[i], false, error))
            return false;
    if (rules->redirect_count && !policy_project(ruleset->policy))
        return true;
    return record_path(ruleset, path, error) &&
           (unlink(path) == 0 || errno == ENOENT || fail_errno(error, "can't delete %s", path));
}
