/* The edit works on a draft of the policy. After each change the draft is loaded and queried again,
 * so the rules themselves decide which entries must be stored. */
#include "policy/tools/allow.h"

#include "base/fd.h"
#include "base/json/jsonc_edit.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/discover.h"
#include "policy/load/rule_list.h"
#include "policy/net/net_rules.h"
#include "policy/net/request_set.h"
#include "policy/net/url.h"
#include "policy/project.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include "policy/tools/collateral.h"
#include "policy/tools/draft_trust.h"
#include "policy/tools/grant_value.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>

#define MAX_STEPS 8
#define LOCK_TRIES 1000
#define LOCK_PAUSE_MS 10

struct allow_edit {
    const struct context *context;
    const struct allow_request *request;
    struct allow_result *result;
    char folder[PATH_MAX];
    struct jsonc draft;
    struct ruleset *ruleset; /* of the draft */
    bool set_workspace;
    struct error *error;
};

static bool load_draft(struct allow_edit *edit)
{
    const struct policy_request *chosen = &edit->request->policy;
    struct policy_request request = {
        .settings = edit->result->path,
        .template_name = chosen->settings ? chosen->template_name : NULL,
        .draft = buffer_text(&edit->draft.text),
    };
    ruleset_free(edit->ruleset);
    edit->ruleset = ruleset_load(&request, edit->context, edit->error);
    return edit->ruleset != NULL;
}

static void report_line(struct allow_edit *edit, const char *verb, const char *value,
                        const char *rest, const char *field)
{
    struct buffer *report = &edit->result->report;
    buffer_add_text(report, verb);
    text_add_printable(report, value);
    text_add_line(report, rest, field);
}

static void add_keys(struct strvec *keys, const char *name)
{
    for (size_t length; *name; name += length + (name[length] == '.'))
        strvec_add_n(keys, name, length = strcspn(name, "."));
}

static bool append_entry(struct allow_edit *edit, const char *name, const char *entry)
{
    AUTO_STRVEC struct strvec keys = {0};
    AUTO_BUFFER struct buffer json = {0};
    const struct field *field = field_find(name);
    add_keys(&keys, name);
    /* Such an entry is stored as a ref in the list of its repository. */
    if (field && field->syntax == SYNTAX_GIT_PUSH) {
        const char *ref = strrchr(entry, ' ') + 1;
        strvec_add_n(&keys, entry, (size_t)(ref - 1 - entry));
        entry = ref;
    }
    (field && field->type == FIELD_NUMBERS ? buffer_add_text : text_add_json)(&json, entry);
    if (keys.failed || json.failed)
        return fail_memory(edit->error);
    report_line(edit, "Added ", json.data, " to ", name);
    return jsonc_append(&edit->draft, (const char *const *)keys.items, jsonc_member_any_case,
                        json.data, edit->error);
}

/* Host rules have no exceptions, but a deny of exactly this host can be removed. */
static bool denies_exact_host(const struct verdict *verdict, const struct grant_value *value)
{
    AUTO_RULE_SET struct rule_set deny = {0};
    struct rule rule = {verdict->pattern};
    return text_equal(verdict->rule, "network.deniedDomains") &&
           rule_set_init(&deny, field_find(verdict->rule), &(struct rule_list){&rule, 1}) &&
           rule_set_find(&deny, value->entry.data);
}

/* Deletes the deny that gave the verdict or, if it is inherited, lists it under `remove`. */
static bool drop_deny(struct allow_edit *edit, const struct verdict *verdict)
{
    AUTO_STRVEC struct strvec keys = {0};
    char removal[64];
    const struct jsonc_node *list = edit->draft.root;
    add_keys(&keys, verdict->rule);
    if (keys.failed)
        return fail_memory(edit->error);
    for (size_t i = 0; i < keys.count; i++)
        list = jsonc_member_any_case(list, keys.items[i]);
    for (const struct jsonc_node *node = list ? list->first : NULL; node; node = node->next) {
        if (text_equal(verdict->origin.file, edit->result->path) &&
            node->at.line == verdict->origin.line && node->at.column == verdict->origin.column) {
            report_line(edit, "Deleted ", verdict->pattern, " from ", verdict->rule);
            return jsonc_delete(&edit->draft, list, node, edit->error);
        }
    }
    text_format(removal, sizeof removal, "remove.%s", verdict->rule);
    return append_entry(edit, removal, verdict->pattern);
}

static bool fail_still_denied(struct allow_edit *edit, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer rule = {0};
    const char *advice = suggest_advice(verdict);
    if (!advice)
        advice = "edit the policy by hand";
    verdict_describe(verdict, &rule);
    if (text_equal(verdict->rule, "protected"))
        return fail(edit->error, "it is protected (%s); %s", verdict->pattern, advice);
    return fail(edit->error, "%s%s; %s", verdict->pattern ? "it is denied by " : "",
                buffer_text(&rule), advice);
}

static bool has_entry(const struct allow_edit *edit, const char *name, const char *entry)
{
    const struct rule_list *list = field_value(field_find(name), edit->ruleset->policy);
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].text, entry) &&
            text_equal(list->items[i].origin.file, edit->result->path))
            return true;
    return false;
}

static bool add_once(struct allow_edit *edit, const struct verdict *verdict, const char *list,
                     const char *entry)
{
    return has_entry(edit, list, entry) ? fail_still_denied(edit, verdict)
                                        : append_entry(edit, list, entry);
}

static bool is_drafted(const struct allow_edit *edit, const struct fs_rule *rule,
                       const struct grant_value *value)
{
    return text_equal(rule->source.text, value->entry.data) &&
           text_equal(rule->source.origin.file, edit->result->path);
}

/* An entry that a symlink redirects would be left out of every run. */
static bool check_followed(struct allow_edit *edit, const struct grant_value *value)
{
    const struct fs_rules *rules = edit->ruleset->filesystem;
    for (size_t i = 0; i < rules->redirect_count; i++) {
        const struct fs_redirect *redirect = &rules->redirects[i];
        if (!redirect->followed && is_drafted(edit, &redirect->rule, value))
            return fail(edit->error,
                        "it leads to %s, through the symlink %s; if you mean that, name the "
                        "target itself",
                        redirect->rule.base, redirect->link);
    }
    return true;
}

/* Whether the denyWrite that gave the verdict covers nothing beyond `path`. */
static bool denies_path_alone(const struct allow_edit *edit, const struct verdict *verdict,
                              const char *path)
{
    FS_EACH (deny, edit->ruleset->filesystem, FS_DENY_WRITE, FS_DENY_WRITE)
        if (!(deny->flags & FS_IMPLIED) && text_equal(deny->source.text, verdict->pattern) &&
            !path_within(deny->base, path))
            return false;
    return true;
}

/* Writes the denies that the new exception lifts inside its path beside it, where they stand. */
static bool keep_inner_denies(struct allow_edit *edit, const struct grant_value *value,
                              enum fs_effect effect)
{
    AUTO_STRVEC struct strvec globs = {0};
    const struct fs_rules *rules = edit->ruleset->filesystem;
    const char *list = effect == FS_EXCEPT_READ ? "filesystem.denyRead" : "filesystem.denyWrite";
    bool whole = text_ends(value->entry.data, "/**");
    FS_EACH (exception, rules, effect, effect) {
        struct stat status;
        if (exception->link_length || !is_drafted(edit, exception, value))
            continue;
        bool is_folder = whole || exception->glob.count ||
                         (stat(exception->base, &status) == 0 && S_ISDIR(status.st_mode));
        collateral_paths(rules, exception, is_folder, &globs);
        if (globs.count && exception->glob.count)
            return fail(edit->error, "an exception with a wildcard could lift other denies and "
                                     "protected names too; name each file or folder");
    }
    for (size_t i = 0; i < globs.count; i++) {
        AUTO_BUFFER struct buffer entry = {0};
        buffer_add(&entry, value->entry.data, value->entry.size - (whole ? strlen("/**") : 0));
        buffer_printf(&entry, "/%s", globs.items[i]);
        if (entry.failed)
            return fail_memory(edit->error);
        if (!has_entry(edit, list, entry.data) && !append_entry(edit, list, entry.data))
            return false;
    }
    return !globs.failed || fail_memory(edit->error);
}

static bool add_exception(struct allow_edit *edit, const struct verdict *verdict,
                          const struct grant_value *value, const char *list)
{
    return add_once(edit, verdict, list, value->entry.data) && load_draft(edit) &&
           check_followed(edit, value) && keep_inner_denies(edit, value, field_find(list)->effect);
}

/* A denyRead denies writing too, and that part must stay. */
static bool lift_read_deny(struct allow_edit *edit, const struct query_result *result,
                           const struct grant_value *value)
{
    char path[PATH_MAX];
    if (value->kind == KIND_WRITE)
        return fail_still_denied(edit, &result->verdict);
    text_copy(path, sizeof path, result->subject);
    if (!add_exception(edit, &result->verdict, value, "filesystem.exceptRead") ||
        (!has_entry(edit, "filesystem.denyWrite", value->entry.data) &&
         !append_entry(edit, "filesystem.denyWrite", value->entry.data)) ||
        !load_draft(edit))
        return false;
    FS_EACH (exception, edit->ruleset->filesystem, FS_EXCEPT_WRITE, FS_EXCEPT_WRITE)
        FS_EACH (deny, edit->ruleset->filesystem, FS_DENY_WRITE, FS_DENY_WRITE)
            if (is_drafted(edit, deny, value) && fs_lifts(exception, deny) &&
                fs_covers(exception, path))
                return fail(edit->error,
                            "filesystem.exceptWrite \"%s\" would make it writable too; edit the "
                            "policy by hand",
                            exception->source.text);
    return true;
}

/* The verdict names only the deny of the highest rank, which may hide a protection. */
static bool lift_write_deny(struct allow_edit *edit, const struct query_result *result,
                            const struct grant_value *value)
{
    struct arena arena = {0};
    struct verdict beneath;
    bool liftable =
        collateral_protection(edit->ruleset, value->subject.data, &arena, &beneath, edit->error) &&
        (!text_equal(beneath.rule, "protected") || fail_still_denied(edit, &beneath));
    arena_free(&arena);
    if (!liftable)
        return false;
    if (denies_path_alone(edit, &result->verdict, result->subject))
        return drop_deny(edit, &result->verdict);
    return add_exception(edit, &result->verdict, value, "filesystem.exceptWrite");
}

/* An allow beats every deny, also a narrower one. Taking the deny out, if it is this very command,
 * leaves the narrower one in force. */
static bool lift_command_deny(struct allow_edit *edit, const struct verdict *verdict,
                              const struct grant_value *value)
{
    AUTO_BUFFER struct buffer problem = {0};
    AUTO_BUFFER struct buffer question = {0};
    const struct rule *narrower;
    if (!collateral_command(edit->ruleset, value->entry.data, &narrower, edit->error))
        return false;
    if (!narrower)
        return add_once(edit, verdict, value->field, value->entry.data);
    if (text_equal(verdict->rule, "command.deny") &&
        text_equal(verdict->pattern, value->entry.data))
        return drop_deny(edit, verdict);
    buffer_printf(&problem, "with more arguments it would also lift command.deny \"%s\" at ",
                  narrower->text);
    origin_describe(&narrower->origin, &problem);
    buffer_add_text(&question, "Careful: ");
    text_add_printable(&question, buffer_text(&problem));
    buffer_add_text(&question, ". Allow that too?");
    if (problem.failed || question.failed)
        return fail_memory(edit->error);
    if (!edit->request->confirm || !edit->request->confirm(question.data))
        return fail(edit->error, "%s; if you mean that, add it to command.allow by hand",
                    problem.data);
    return add_once(edit, verdict, value->field, value->entry.data);
}

static bool lift_denial(struct allow_edit *edit, const struct query_result *result,
                        const struct grant_value *value)
{
    const struct verdict *verdict = &result->verdict;
    if (verdict->origin.managed)
        return fail_still_denied(edit, verdict);
    /* Turning the switch on would open every other listed port too. */
    if (text_equal(verdict->rule, "network.allowLocalOutbound")) {
        const struct buffer *host =
            edit->request->grant == GRANT_LOCAL ? &value->subject : &value->entry;
        return add_once(edit, verdict, "network.allowedDomains", host->data);
    }
    if (denies_exact_host(verdict, value))
        return drop_deny(edit, verdict);
    if (verdict->grant == GRANT_NONE || text_equal(verdict->rule, "protected"))
        return fail_still_denied(edit, verdict);
    if (text_equal(verdict->rule, "env.allow"))
        return add_once(edit, verdict, "env.allow", value->entry.data);
    if (text_equal(verdict->rule, "filesystem.denyRead"))
        return lift_read_deny(edit, result, value);
    if (text_equal(verdict->rule, "filesystem.denyWrite"))
        return lift_write_deny(edit, result, value);
    if (value->kind == KIND_COMMAND)
        return lift_command_deny(edit, verdict, value);
    return add_once(edit, verdict, value->field, value->entry.data);
}

/* The sandbox-private /tmp is always writable, but a user who names a path there means the
 * host's. */
static bool is_in_private_tmp(const struct allow_edit *edit, const struct grant_value *value,
                              const char *path)
{
    return (value->kind == KIND_READ || value->kind == KIND_WRITE) && text_starts(path, "/tmp/") &&
           fs_is_sandbox_private(edit->ruleset->filesystem, path) &&
           !has_entry(edit, value->field, value->entry.data);
}

/* The user may have pasted this `picket allow` from a run's summary, in which case the sandboxed
 * command chose the path. */
static void describe_target(struct allow_edit *edit, const struct grant_value *value,
                            const char *path)
{
    if (value->kind == KIND_SOCKET)
        report_line(edit, "Careful: whatever serves ", value->entry.data,
                    " acts for the command outside the sandbox", "");
    if (value->kind != KIND_READ && value->kind != KIND_WRITE)
        return;
    enum fs_access access = value->kind == KIND_WRITE ? FS_WRITE : FS_READ;
    const char *holds = sensitive_at(edit->context, path, access, true);
    if (!text_equal(path, value->subject.data) && !strpbrk(value->entry.data, "*?"))
        report_line(edit, "Through a symlink, ", value->entry.data, " leads to ", path);
    if (holds)
        report_line(edit, "Careful: ", value->entry.data, " can hold ", holds);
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
                report_line(edit, "Already allowed: ", value->entry.data, "", "");
            else
                describe_target(edit, value, result.subject);
            return !steps || check_followed(edit, value);
        }
        if (!check_followed(edit, value))
            return false;
        if (steps == MAX_STEPS)
            return fail_still_denied(edit, &result.verdict);
        edit->result->changed = true;
        bool stepped = allowed ? append_entry(edit, value->field, value->entry.data)
                               : lift_denial(edit, &result, value);
        if (!stepped || !load_draft(edit))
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
    if (has_entry(edit, value->field, value->entry.data)) {
        report_line(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    edit->result->changed = true;
    if (!append_entry(edit, value->field, value->entry.data))
        return false;
    if (is_key)
        report_line(edit, "Careful: through ", value->entry.data,
                    " git may be made to run a program later, outside the sandbox", "");
    return load_draft(edit);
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
        report_line(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    bool narrows = verdict_allows(&before.verdict) && !is_limited(edit, strchr(query.subject, ' '));
    edit->result->changed = true;
    if (!append_entry(edit, value->field, value->entry.data) || !load_draft(edit) ||
        !query_run(edit->ruleset, &query, &after, edit->error))
        return false;
    if (narrows)
        report_line(edit, "Careful: its host took any request, and now takes only those in ",
                    value->field, "", "");
    return verdict_allows(&after.verdict) || fail_still_denied(edit, &after.verdict);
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
        return fail_still_denied(edit, verdict);
    if (section->minimum_age.origin.managed && verdict_allows(verdict))
        return fail(edit->error, "%s sets the minimum age, and no exception lifts that",
                    origin_file(&section->minimum_age.origin));
    if (text_equal(verdict->rule, value->field) && !strchr(value->entry.data, '*')) {
        report_line(edit, "Already allowed: ", value->entry.data, "", "");
        return true;
    }
    if (text_equal(verdict->rule, "packages.blockMalware"))
        report_line(edit, "Careful: ", value->entry.data, ": ", verdict->reason);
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
        report_line(edit, "Careful: its host now serves only the repositories in ", "git", "", "");
    if (ssh_was_free && edit->request->grant == GRANT_SSH)
        report_line(edit, "Careful: SSH is now limited to the hosts and commands in ", "ssh", "",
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
    report_line(edit, "Set network.mode to ", mode, ", so that \"*\" stays filtered", "");
    return jsonc_set(&edit->draft, keys, jsonc_member_any_case, mode, edit->error) &&
           load_draft(edit);
}

static bool has_relative_grant(const struct fs_rules *rules)
{
    FS_EACH (rule, rules, FS_EXCEPT_READ, FS_ALLOW_SOCKET)
        if (sensitive_rule_is_written(rule) && !strchr("/~$", rule->source.text[0]))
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
           load_draft(edit) &&
           grant_value_parse(value, edit->request->grant, text, edit->context, edit->folder,
                             edit->error);
}

/* A relative path is stored only if it starts at the policy's own folder. */
static bool add_value(struct allow_edit *edit, const char *text)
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
        report_line(edit, "Careful: ", value.entry.data,
                    " fits only your checkout; before you commit the policy, make the path "
                    "relative and set ",
                    "\"workspace\": \"project\"");
    grant_value_free(&value);
    if (!added && edit->request->grant == GRANT_ENV)
        return fail_within(edit->error, "can't allow the variable"); /* the text may be its value */
    return added || fail_within(edit->error, "can't allow %.300s", text);
}

static bool choose_named(struct allow_edit *edit)
{
    char *path = edit->result->path;
    if (!context_expand(edit->context, edit->request->policy.settings, path, edit->error))
        return false;
    path_clean(path);
    if (!discover_exists(path))
        return fail(edit->error, "settings file not found: %s", path);
    return !project_is_global(edit->context, path) ||
           fail(edit->error, "%s governs all of your projects; edit it by hand", path);
}

/* The policy in force is the one to edit, unless it lies above the repository. */
static bool choose_file(struct allow_edit *edit)
{
    char *path = edit->result->path, root[PATH_MAX], git[PATH_MAX];
    if (edit->request->policy.settings)
        return choose_named(edit);
    if (!project_folder(edit->context, root, edit->error))
        return false;
    bool in_git = path_join(git, root, ".git") && discover_exists(git);
    if (discover_project(edit->context->cwd, path) && !project_is_global(edit->context, path) &&
        (!in_git || path_within(path, root)))
        return project_check_link(path, edit->error);
    /* Another edit may have made one meanwhile. */
    if (discover_in(root, path))
        return project_is_global(edit->context, path)
                   ? fail(edit->error, "%s leads to your own policy; edit it by hand", path)
                   : project_check_link(path, edit->error);
    return path_join(path, root, POLICY_NAME) || fail(edit->error, "the path is too long");
}

/* A new file replaces the policy that governed this folder, so it extends that policy. */
static bool add_parent(const struct allow_edit *edit, struct buffer *out)
{
    char path[PATH_MAX], folder[PATH_MAX];
    const char *name = edit->request->policy.template_name;
    if (name)
        return grant_add_templates(out, name, edit->error);
    if (!discover_project(edit->context->cwd, path)) {
        text_add_json(out, "@base");
        return true;
    }
    buffer_add_char(out, '"');
    text_copy(folder, sizeof folder, edit->folder);
    while (!path_within(path, folder) && path_up(folder))
        buffer_add_text(out, "../");
    buffer_printf(out, "%s\"", path_base(path));
    return true;
}

static bool open_draft(struct allow_edit *edit)
{
    AUTO_BUFFER struct buffer parent = {0};
    AUTO_BUFFER struct buffer text = {0};
    const char *path = edit->result->path;
    struct stat status;
    edit->result->created = !discover_exists(path);
    if (!edit->result->created) {
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            return fail(edit->error, "can't edit %s: it is not a regular file", path);
        return discover_check_owner(path, &status, edit->error) &&
               jsonc_read(&edit->draft, path, edit->error);
    }
    if (!add_parent(edit, &parent))
        return false;
    buffer_printf(&text, "{\n  \"extends\": %s\n}\n", buffer_text(&parent));
    return text.failed || parent.failed
               ? fail_memory(edit->error)
               : jsonc_parse(&edit->draft, path, text.data, text.size, edit->error);
}

static const char *remedy_for_drops(const struct allow_edit *edit)
{
    if (edit->result->created && edit->request->policy.template_name)
        return "to keep them, leave out -t; to drop them, run this on a terminal";
    if (edit->result->created)
        return "read the enclosing policy and run `picket trust`, or run this on a terminal";
    return "to keep them, add \"extends\": \"@base\" to it; to drop them, run `picket trust`";
}

static struct draft current_draft(const struct allow_edit *edit)
{
    return (struct draft){edit->context, edit->result->path, buffer_text(&edit->draft.text)};
}

static bool edit_file(struct allow_edit *edit)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_DRAFT_TRUST struct draft_trust trust = {0};
    if (!open_draft(edit) || !load_draft(edit))
        return false;
    bool named = edit->result->created && edit->request->policy.template_name;
    if (!draft_trust_review(&trust, current_draft(edit), named, edit->error))
        return false;
    for (size_t i = 0; i < edit->request->value_count; i++)
        if (!add_value(edit, edit->request->values[i]))
            return false;
    if (!edit->result->changed)
        return true;
    if (edit->set_workspace)
        report_line(edit, "Set workspace to ", "\"project\"",
                    ", so that relative paths start at the project's root", "");
    jsonc_encode(&edit->draft, &bytes);
    if (!draft_trust_confirm(&trust, edit->request->confirm, remedy_for_drops(edit), edit->error) ||
        !project_save(edit->result->path, &bytes, edit->error))
        return false;
    draft_trust_record(&trust, current_draft(edit), true, &edit->result->report);
    return true;
}

/* Two concurrent edits would lose one of them. A sandbox can hold this lock too, so the wait is
 * bounded. On a filesystem without locks, the edit goes ahead. */
static bool lock_folder(int fd, const char *folder, struct error *error)
{
    for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == LOCK_TRIES)
            return fail(error, "another program holds a lock on %s; try again", folder);
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return true;
}

bool allow_store(const struct context *context, const struct allow_request *request,
                 struct allow_result *result, struct error *error)
{
    struct allow_edit edit = {context, request, result, .error = error};
    *result = (struct allow_result){0};
    if (!choose_file(&edit))
        return false;
    text_copy(edit.folder, sizeof edit.folder, result->path);
    path_up(edit.folder);
    AUTO_FD int lock = open(edit.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool stored = lock_folder(lock, edit.folder, error) && edit_file(&edit);
    result->changed &= stored;
    result->created &= result->changed;
    ruleset_free(edit.ruleset);
    jsonc_free(&edit.draft);
    return stored;
}
