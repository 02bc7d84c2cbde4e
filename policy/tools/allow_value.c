/* What each kind of grant stores, and what the user is warned of. */
#include "policy/tools/allow_edit.h"

#include "base/json/jsonc_edit.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"
#include "policy/net/request_set.h"
#include "policy/net/url.h"
#include "policy/sensitive.h"
#include "policy/tools/draft_trust.h"
#include "policy/tools/grant_value.h"
#include <string.h>

#define MAX_STEPS 8

/* The sandbox-private /tmp is always writable, but a user who names a path there means the
 * host's. */
static bool is_in_private_tmp(const struct allow_edit *edit, const struct grant_value *value,
                              const char *path)
{
    return (value->kind == KIND_READ || value->kind == KIND_WRITE) && text_starts(path, "/tmp/") &&
           fs_is_sandbox_private(edit->ruleset->filesystem, path) &&
           !allow_has_entry(edit, value->field, value->entry.data);
}

/* The user may have pasted this `picket allow` from a run's summary, in which case the sandboxed
 * command chose the path. */
static void describe_target(struct allow_edit *edit, const struct grant_value *value,
                            const char *path)
{
    if (value->kind == KIND_SOCKET)
        allow_report(edit, "Careful: whatever serves ", value->entry.data,
                     " acts for the command outside the sandbox", "");
    if (value->kind != KIND_READ && value->kind != KIND_WRITE)
        return;
    enum fs_access access = value->kind == KIND_WRITE ? FS_WRITE : FS_READ;
    const char *holds = sensitive_at(edit->context, path, access, true);
    if (!text_equal(path, value->subject.data) && !strpbrk(value->entry.data, "*?"))
        allow_report(edit, "Through a symlink, ", value->entry.data, " leads to ", path);
    if (holds)
        allow_report(edit, "Careful: ", value->entry.data, " can hold ", holds);
}

static bool edit_until_allowed(struct allow_edit *edit, const struct grant_value *value)
{
    struct query query = {value->kind, value->subject.data};
    for (int steps = 0;; steps++) {
        AUTO_QUERY_RESULT struct query_result result = {0};
        if (!query_run(edit->ruleset, &query, &result, edit->error))
            return false;
        bool allowed = verdict_allows(&result.verdict);
        if (allowed && !is_in_private_tmp(edit, value, result.subject)) {
            if (!steps)
                allow_report(edit, "Already allowed: ", value->entry.data, "", "");
            else
                describe_target(edit, value, result.subject);
            return !steps || allow_check_followed(edit, value);
        }
        if (!allow_check_followed(edit, value))
            return false;
        if (steps == MAX_STEPS)
            return allow_fail_denied(edit, &result.verdict);
        edit->result->changed = true;
        bool stepped = allowed ? allow_append(edit, value->field, value->entry.data)
                               : allow_lift_denial(edit, &result, value);
        if (!stepped || !allow_load_draft(edit))
            return false;
    }
}

/* For a grant that no query can test. */
static bool edit_until_listed(struct allow_edit *edit, const struct grant_value *value)
{
    const struct opt_bool *git_config = &edit->ruleset->policy->filesystem.allow_git_config;
    bool is_key = edit->request->grant == GRANT_GIT_CONFIG;
    if (is_key && git_config->origin.managed && !git_config->on)
        return fail(edit->error, "%s keeps git's config closed", origin_file(&git_config->origin));
    if (allow_has_entry(edit, value->field, value->entry.data)) {
        allow_report(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    edit->result->changed = true;
    if (!allow_append(edit, value->field, value->entry.data))
        return false;
    if (is_key)
        allow_report(edit, "Careful: through ", value->entry.data,
                     " git may be made to run a program later, outside the sandbox", "");
    return allow_load_draft(edit);
}

/* Whether allowedRequests limits the host of a URL. */
static bool is_limited(const struct allow_edit *edit, const char *text)
{
    struct url url;
    struct error ignored;
    return url_parse(&url, text, &ignored) &&
           request_set_naming(net_rules_requests(edit->ruleset->network), &url.target).allow;
}

/* One request that is allowed says nothing of the others that a rule matches, so the rule is stored
 * unless the policy has it. */
static bool edit_requests(struct allow_edit *edit, const struct grant_value *value)
{
    AUTO_QUERY_RESULT struct query_result before = {0};
    AUTO_QUERY_RESULT struct query_result after = {0};
    const struct query query = {KIND_REQUEST, value->subject.data};
    if (!query_run(edit->ruleset, &query, &before, edit->error))
        return false;
    if (verdict_allows(&before.verdict) &&
        rule_list_has(&edit->ruleset->policy->network.allowed_requests, value->entry.data)) {
        allow_report(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    bool narrows = verdict_allows(&before.verdict) && !is_limited(edit, strchr(query.subject, ' '));
    edit->result->changed = true;
    if (!allow_append(edit, value->field, value->entry.data) || !allow_load_draft(edit) ||
        !query_run(edit->ruleset, &query, &after, edit->error))
        return false;
    if (narrows)
        allow_report(edit, "Careful: its host took any request, and now takes only those in ",
                     value->field, "", "");
    return verdict_allows(&after.verdict) || allow_fail_denied(edit, &after.verdict);
}

/* A version's age may be unknown here, so the exception is stored unless one covers it already. */
static bool edit_packages(struct allow_edit *edit, const struct grant_value *value)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    const struct policy_packages *section = &edit->ruleset->policy->packages;
    if (!query_run(edit->ruleset, &(struct query){KIND_PACKAGE, value->subject.data}, &result,
                   edit->error))
        return false;
    const struct verdict *verdict = &result.verdict;
    if (!verdict_allows(verdict) && verdict->grant == GRANT_NONE)
        return allow_fail_denied(edit, verdict);
    if (section->minimum_age.origin.managed && verdict_allows(verdict))
        return fail(edit->error, "%s sets the minimum age, and no exception lifts that",
                    origin_file(&section->minimum_age.origin));
    if (text_equal(verdict->rule, value->field) && !strchr(value->entry.data, '*')) {
        allow_report(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    if (text_equal(verdict->rule, "packages.blockMalware"))
        allow_report(edit, "Careful: ", value->entry.data, ": ", verdict->reason);
    return edit_until_listed(edit, value);
}

/* The first rule for a host takes away what else it served. */
static bool edit_git_or_ssh(struct allow_edit *edit, const struct grant_value *value)
{
    const struct policy *policy = edit->ruleset->policy;
    size_t git_hosts = net_rules_git(edit->ruleset->network)->hosts.count;
    bool ssh_was_free = !policy_uses_gateway(policy) && !policy->ssh.allowed_hosts.count;
    if (!edit_until_listed(edit, value))
        return false;
    if (net_rules_git(edit->ruleset->network)->hosts.count > git_hosts)
        allow_report(edit, "Careful: its host now serves only the repositories in ", "git", "", "");
    if (ssh_was_free && edit->request->grant == GRANT_SSH)
        allow_report(edit, "Careful: SSH is now limited to the hosts and commands in ", "ssh", "",
                     "");
    return true;
}

static bool edit_for_grant(struct allow_edit *edit, const struct grant_value *value)
{
    if (value->kind == KIND_PACKAGE)
        return edit_packages(edit, value);
    if (value->kind == KIND_REQUEST)
        return edit_requests(edit, value);
    if (value->kind == KIND_GIT || text_starts(value->field, "ssh."))
        return edit_git_or_ssh(edit, value);
    if (!value->subject.size)
        return edit_until_listed(edit, value);
    if (value->kind == KIND_URL && is_limited(edit, value->subject.data))
        return fail(edit->error, "network.allowedRequests limits that host; allow more with "
                                 "`picket allow request`, or delete its rules");
    return edit_until_allowed(edit, value);
}

/* "*" with no restriction beside it gives the host's own network, with no address guarded. So if a
 * grant adds the one or removes the last of the other, the mode is written down. */
static bool keep_network_mode(struct allow_edit *edit, enum net_mode before)
{
    static const char *const keys[] = {"network", "mode", NULL};
    const char *mode = fs_platform.shares_loopback ? "\"proxy\"" : "\"transparent\"";
    if (before == NET_HOST)
        return fail(edit->error,
                    "with network.mode \"host\" and \"*\", that would leave no address "
                    "guarded; edit the policy by hand");
    allow_report(edit, "Set network.mode to ", mode, ", so that \"*\" stays filtered", "");
    return jsonc_set(&edit->draft, keys, jsonc_member_any_case, mode, edit->error) &&
           allow_load_draft(edit);
}

static bool has_relative_grant(const struct fs_rules *rules)
{
    FS_EACH (rule, rules, FS_EXCEPT_READ, FS_ALLOW_SOCKET)
        if (sensitive_rule_is_written(rule) && fs_entry_is_relative(rule))
            return true;
    return false;
}

/* Whether the value is a path in the project, which would be stored as this machine spells it. */
static bool names_own_checkout(const struct allow_edit *edit, const struct grant_value *value)
{
    enum verdict_grant grant = edit->request->grant;
    return (grant == GRANT_READ || grant == GRANT_WRITE || grant == GRANT_SOCKET) &&
           value->entry.data[0] != '.' && value->entry.data[0] != '$' &&
           text_equal(edit->folder, edit->ruleset->filesystem->project) &&
           path_within(buffer_text(&value->subject), edit->folder);
}

/* From a subfolder, a path can be stored relative to the project only under `workspace`. That is
 * set unless it would move other grants, and so allow more than was asked. */
static bool anchor_at_project(struct allow_edit *edit, struct grant_value *value, const char *text)
{
    static const char *const keys[] = {"workspace", NULL};
    if (!names_own_checkout(edit, value) || edit->ruleset->policy->workspace.text ||
        has_relative_grant(edit->ruleset->filesystem))
        return true;
    edit->set_workspace = true;
    grant_value_free(value);
    return jsonc_set(&edit->draft, keys, jsonc_member_any_case, "\"project\"", edit->error) &&
           allow_load_draft(edit) &&
           grant_value_parse(value, edit->request->grant, text, edit->context, edit->folder,
                             edit->error);
}

/* A relative path is stored only if it starts at the policy's own folder. */
bool allow_add_value(struct allow_edit *edit, const char *text)
{
    struct grant_value value = {0};
    enum net_mode mode = net_rules_mode(edit->ruleset->network);
    bool was_open = net_rules_open_by(edit->ruleset->network) != NULL;
    bool relative = text_equal(edit->folder, ruleset_path_start(edit->ruleset));
    bool added =
        grant_value_parse(&value, edit->request->grant, text, edit->context,
                          relative ? edit->folder : "", edit->error) &&
        anchor_at_project(edit, &value, text) && edit_for_grant(edit, &value) &&
        (was_open || !net_rules_open_by(edit->ruleset->network) || keep_network_mode(edit, mode));
    if (added && edit->result->changed && names_own_checkout(edit, &value))
        allow_report(edit, "Careful: ", value.entry.data,
                     " fits only your checkout; before you commit the policy, make the path "
                     "relative and set ",
                     "\"workspace\": \"project\"");
    grant_value_free(&value);
    if (!added && edit->request->grant == GRANT_ENV)
        return fail_within(edit->error, "can't allow the variable"); /* the text may be its value */
    return added || fail_within(edit->error, "can't allow %.300s", text);
}
