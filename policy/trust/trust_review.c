#include "policy/trust/trust_review.h"

#include "base/digest.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/fs/fs_rules.h"
#include "policy/trust/review_fields.h"
#include "policy/trust/review_paths.h"

static bool is_projects(const struct policy *policy, const struct origin *origin)
{
    const struct policy_source *source = policy_source_of(policy, origin);
    return source && !source->of_user && !origin->managed;
}

/* Uncovering a secret needs trust even if the baseline didn't hide it, since whoever reads
 * `"extends": "install"` expects it to be hidden. */
static void review_uncovered(const struct review *review, const char *field,
                             const struct rule_list *removed, const char *gain)
{
    for (size_t i = 0; i < removed->count; i++)
        if (is_projects(review->project->policy, &removed->items[i].origin))
            findings_add(review->findings, field, &removed->items[i], gain, NULL);
}

static void review_clients(const struct review *review)
{
    const struct policy *policy = review->project->policy;
    const struct field *field = field_find("proxy.clients");
    for (size_t i = 0; i < policy->proxy.client_count; i++)
        if (is_projects(policy, &policy->proxy.clients[i].name.origin))
            findings_add(review->findings, field->name, &policy->proxy.clients[i].name,
                         field->loosening.gain, NULL);
    /* With no clients, the service lets in anybody who can reach it. */
    if (review->baseline->proxy.client_count && !policy->proxy.client_count)
        findings_add_dropped(review, field, &review->baseline->proxy.clients->name);
}

/* Whether the policy starts with the user's own, has all of its entries for paths as they were
 * written there, and adds no exception. Then each of the user's denies holds as it did. */
static bool keeps_users_paths(const struct policy *policy, const struct policy *baseline)
{
    for (size_t i = 0; i < baseline->source_count; i++)
        if (baseline->sources[i].kind != SOURCE_MANAGED &&
            (i >= policy->source_count || !policy->sources[i].of_user ||
             !text_equal(policy->sources[i].name, baseline->sources[i].name)))
            return false;
    FIELD_EACH (field) {
        struct rule old, now;
        size_t i = 0;
        if (field->syntax != SYNTAX_PATH || field->effect > FS_EXCEPT_WRITE)
            continue;
        for (; field_entry(field, baseline, i, &old); i++)
            if (!field_entry(field, policy, i, &now) || !text_equal(old.text, now.text) ||
                !text_equal(old.origin.file, now.origin.file))
                return false;
        if (field->effect >= FS_EXCEPT_READ && field_entry(field, policy, i, &now))
            return false;
    }
    return true;
}

/* Most projects extend the user's policy and only add grants that are safe by themselves. Showing
 * that takes a fraction of the time of compiling the baseline, which every start would pay. */
static bool only_adds_safe_paths(const struct ruleset *ruleset, const struct policy *baseline)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    struct fs_rule none = {0};
    const struct fs_rules nothing = {.items = &none, .reads_need_grant = true};
    if (!keeps_users_paths(ruleset->policy, baseline))
        return false;
    review_paths(&(struct review){ruleset, baseline, &nothing, &findings, .skips_users = true});
    return !findings.notes.count && !findings.failed;
}

static bool compare_paths(struct review review, struct error *error)
{
    /* With `workspace`, a run from a subfolder stands for one from the root, and is compared so. */
    struct context context = review.project->context;
    text_copy(context.cwd, sizeof context.cwd, ruleset_path_start(review.project));
    struct fs_rules *paths = fs_rules_build_unprotected(review.baseline, &context, error);
    if (!paths)
        return false;
    review.baseline_paths = paths;
    review_paths(&review);
    fs_rules_free(paths);
    return true;
}

bool trust_review_run(const struct ruleset *ruleset, const struct policy *baseline,
                      struct trust_findings *findings, struct error *error)
{
    const struct policy *policy = ruleset->policy;
    const struct review review = {ruleset, baseline, .findings = findings};
    if (!only_adds_safe_paths(ruleset, baseline) && !compare_paths(review, error))
        return false;
    review_fields(&review);
    review_uncovered(&review, "remove.filesystem.denyRead", &policy->unhidden, "makes it readable");
    review_uncovered(&review, "remove.env.deny", &policy->unhidden_variables, "makes it readable");
    review_uncovered(&review, "remove.env.allow", &policy->unlisted_variables,
                     "may let every variable pass");
    review_clients(&review);
    return !(findings->failed || findings->targets.failed) || fail_memory(error);
}

static void pin_sources(const struct policy *own, struct strvec *digests)
{
    char digest[DIGEST_SIZE];
    for (size_t i = 0; own && i < own->source_count; i++) {
        enum policy_source_kind kind = own->sources[i].kind;
        if (kind == SOURCE_TEMPLATE || kind == SOURCE_USER || kind == SOURCE_MANAGED)
            continue;
        digest_text(own->sources[i].text, digest);
        strvec_add(digests, digest);
    }
}

/* A file that can't be loaded adds nothing, and ends the trust once it can. */
void trust_review_pin_clients(const struct ruleset *ruleset, struct trust_findings *findings)
{
    AUTO_STRVEC struct strvec pinned = {0};
    const struct policy_proxy *proxy = &ruleset->policy->proxy;
    char path[PATH_MAX];
    struct error ignored;
    for (size_t i = 0; i < proxy->client_count; i++) {
        const struct policy_client *client = &proxy->clients[i];
        if (!is_projects(ruleset->policy, &client->name.origin) ||
            !rule_names_file(&client->policy) ||
            !rule_path(&client->policy, &ruleset->context, path, &ignored) ||
            strvec_has(&pinned, path))
            continue;
        strvec_add(&pinned, path);
        struct policy *loaded =
            ruleset->client_policies
                ? NULL
                : policy_load(&(struct policy_request){path}, &ruleset->context, &ignored);
        pin_sources(ruleset->client_policies ? ruleset->client_policies[i] : loaded,
                    &findings->digests);
        policy_free(loaded);
    }
    findings->failed |= pinned.failed || findings->digests.failed;
}
