/* A record is {"v": 1, "policy": PATH, "files": {PATH: SHA-256, ...}, "targets": [TEXT, ...]}, in a
 * file named by the SHA-256 of the policy's path. The targets are absolute paths, then the
 * digests of the clients' files. It holds no text of a policy, which may have a password in it. */
#include "policy/trust/trust.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define VERSION "1"

static bool record_path(const struct ruleset *ruleset, char path[PATH_MAX], struct error *error)
{
    char name[DIGEST_SIZE];
    const struct policy_source *project = trust_review_project(ruleset->policy);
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
    const struct policy_source *project = trust_review_project(policy);
    buffer_add_text(out, "{\"v\": " VERSION ", \"policy\": ");
    text_add_json(out, project->name);
    buffer_add_text(out, ", \"files\": {");
    for (const struct policy_source *source = trust_review_first_source(policy); source <= project;
         source++) {
        char digest[DIGEST_SIZE];
        if (source->kind == SOURCE_TEMPLATE)
            continue;
        digest_text(source->text, digest);
        text_add_json(out, source->name);
        buffer_printf(out, ": \"%s\"%s", digest, source < project ? ", " : "}");
    }
}

static bool has_targets(const struct jsonc_node *list, const struct strvec *targets)
{
    const struct jsonc_node *known = list ? list->first : NULL;
    /* They are in the order of the rules, so one pass finds them all. */
    for (size_t i = 0; i < targets->count; i++) {
        while (known && !text_equal(jsonc_string(known), targets->items[i]))
            known = known->next;
        if (!known)
            return false;
    }
    return true;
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

static bool is_accepted(const struct ruleset *ruleset, const struct trust_findings *findings)
{
    AUTO_JSONC struct jsonc record = {0};
    AUTO_BUFFER struct buffer head = {0};
    char path[PATH_MAX];
    struct error ignored;
    if (!record_path(ruleset, path, &ignored) || !jsonc_read(&record, path, &ignored))
        return false;
    add_head(ruleset->policy, &head);
    const struct jsonc_node *list = jsonc_member(record.root, "targets");
    return !head.failed && text_starts(buffer_text(&record.text), head.data) &&
           has_targets(list, &findings->targets) && has_digests(list, &findings->digests);
}

bool trust_pending(const struct ruleset *ruleset, struct trust_findings *findings,
                   struct error *error)
{
    if (!trust_review_run(ruleset, findings, error))
        return false;
    if (findings->notes.count && is_accepted(ruleset, findings))
        trust_findings_free(findings);
    return true;
}

bool trust_accept(const struct ruleset *ruleset, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    AUTO_BUFFER struct buffer record = {0};
    char path[PATH_MAX], folder[PATH_MAX];
    if (!record_path(ruleset, path, error) || !trust_review_run(ruleset, &findings, error))
        return false;
    add_head(ruleset->policy, &record);
    buffer_add_text(&record, ", \"targets\": [");
    for (size_t i = 0; i < findings.digests.count; i++)
        strvec_add(&findings.targets, findings.digests.items[i]);
    for (size_t i = 0; i < findings.targets.count; i++) {
        buffer_add_text(&record, i ? ", " : "");
        text_add_json(&record, findings.targets.items[i]);
    }
    buffer_add_text(&record, "]}\n");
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
    return trust_review_run(ruleset, &findings, error) &&
           (!findings.notes.count || trust_accept(ruleset, error));
}

bool trust_revoke(const struct ruleset *ruleset, struct error *error)
{
    char path[PATH_MAX];
    return record_path(ruleset, path, error) &&
           (unlink(path) == 0 || errno == ENOENT || fail_errno(error, "can't delete %s", path));
}
