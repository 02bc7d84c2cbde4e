/* The edit works on a draft of the policy. After each change the draft is loaded and queried again,
 * so the rules themselves decide which entries must be stored. */
#include "policy/tools/allow.h"

#include "base/fd.h"
#include "base/json/jsonc_edit.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/discover.h"
#include "policy/load/rule_list.h"
#include "policy/load/templates.h"
#include "policy/project.h"
#include "policy/sensitive.h"
#include "policy/tools/grant_value.h"
#include "policy/trust/trust.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>

#define MAX_STEPS 6
#define LOCK_TRIES 1000
#define LOCK_PAUSE_MS 10

struct allow_edit {
    const struct context *context;
    const struct allow_request *request;
    struct allow_result *result;
    char folder[PATH_MAX];
    struct jsonc draft;
    struct ruleset *ruleset; /* of the draft */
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
    (field && field->type == FIELD_NUMBERS ? buffer_add_text : text_add_json)(&json, entry);
    if (keys.failed || json.failed)
        return fail_memory(edit->error);
    report_line(edit, "Added ", json.data, " to ", name);
    return jsonc_append(&edit->draft, (const char *const *)keys.items, jsonc_member_any_case,
                        json.data, edit->error);
}

static bool switch_local_on(struct allow_edit *edit)
{
    static const char *const keys[] = {"network", "allowLocalOutbound", NULL};
    report_line(edit, "Turned on ", "", "", "network.allowLocalOutbound");
    return jsonc_set(&edit->draft, keys, jsonc_member_any_case, "true", edit->error);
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

static bool drop_denied_host(struct allow_edit *edit, const struct verdict *verdict)
{
    const struct jsonc_node *network = jsonc_member_any_case(edit->draft.root, "network");
    const struct jsonc_node *list = jsonc_member_any_case(network, "deniedDomains");
    for (const struct jsonc_node *node = list ? list->first : NULL; node; node = node->next) {
        if (text_equal(verdict->origin.file, edit->result->path) &&
            node->at.line == verdict->origin.line && node->at.column == verdict->origin.column) {
            report_line(edit, "Deleted ", verdict->pattern, " from ", verdict->rule);
            return jsonc_delete(&edit->draft, list, node, edit->error);
        }
    }
    return append_entry(edit, "remove.network.deniedDomains", verdict->pattern);
}

static bool fail_still_denied(struct allow_edit *edit, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer rule = {0};
    const char *advice = verdict->advice ? verdict->advice : "edit the policy by hand";
    verdict_describe(verdict, &rule);
    if (text_equal(verdict->rule, "protected"))
        return fail(edit->error, "it is protected (%s); %s", verdict->pattern, advice);
    return fail(edit->error, "%s%s; %s", verdict->pattern ? "it is denied by " : "",
                buffer_text(&rule), advice);
}

/* Returns the list in which an entry would lift this denial, or NULL. */
static const char *list_to_extend(const struct verdict *verdict, const struct grant_value *value)
{
    if (verdict->grant == GRANT_NONE || text_equal(verdict->rule, "protected"))
        return NULL;
    if (text_equal(verdict->rule, "filesystem.denyRead"))
        return "filesystem.exceptRead";
    return text_equal(verdict->rule, "filesystem.denyWrite") ? "filesystem.exceptWrite"
                                                             : value->field;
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

static bool lift_denial(struct allow_edit *edit, const struct verdict *verdict,
                        const struct grant_value *value)
{
    const char *list = list_to_extend(verdict, value);
    if (verdict->origin.managed)
        return fail_still_denied(edit, verdict);
    if (text_equal(verdict->rule, "network.allowLocalOutbound"))
        return switch_local_on(edit);
    if (denies_exact_host(verdict, value))
        return drop_denied_host(edit, verdict);
    if (!list || has_entry(edit, list, value->entry.data))
        return fail_still_denied(edit, verdict);
    return append_entry(edit, list, value->entry.data);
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
static void warn_if_sensitive(struct allow_edit *edit, const struct grant_value *value,
                              const char *path)
{
    if (value->kind != KIND_READ && value->kind != KIND_WRITE)
        return;
    enum fs_access access = value->kind == KIND_WRITE ? FS_WRITE : FS_READ;
    const char *holds = sensitive_at(edit->context, path, access, true);
    if (holds)
        report_line(edit, "Careful: ", value->entry.data, " is a place for ", holds);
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
                warn_if_sensitive(edit, value, result.subject);
            return true;
        }
        if (steps == MAX_STEPS)
            return fail_still_denied(edit, &result.verdict);
        edit->result->changed = true;
        bool stepped = allowed ? append_entry(edit, value->field, value->entry.data)
                               : lift_denial(edit, &result.verdict, value);
        if (!stepped || !load_draft(edit))
            return false;
    }
}

/* A relative path depends on the working directory, so one is stored only if that is the policy's
 * own folder. */
static bool add_value(struct allow_edit *edit, const char *text)
{
    struct grant_value value = {0};
    bool added = grant_value_parse(&value, edit->request->grant, text, edit->context,
                                   text_equal(edit->folder, edit->context->cwd), edit->error) &&
                 edit_until_allowed(edit, &value);
    grant_value_free(&value);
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
    const struct policy_template *template = name ? template_find(name, edit->error) : NULL;
    if (name || !discover_project(edit->context->cwd, path)) {
        buffer_add_text(out, template ? template->name : "@base");
        return template || !name;
    }
    text_copy(folder, sizeof folder, edit->folder);
    while (!path_within(path, folder) && path_up(folder))
        buffer_add_text(out, "../");
    buffer_add_text(out, path_base(path));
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
    buffer_printf(&text, "{\n  \"extends\": \"%s\"\n}\n", buffer_text(&parent));
    return text.failed || parent.failed
               ? fail_memory(edit->error)
               : jsonc_parse(&edit->draft, path, text.data, text.size, edit->error);
}

/* Whether all that was in force before the edit had the user's consent. */
static bool was_trusted(const struct allow_edit *edit)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    struct error ignored;
    struct ruleset *old = NULL;
    if (edit->result->created && edit->request->policy.template_name)
        return true;
    if (edit->result->created &&
        !(old = ruleset_load(&(struct policy_request){0}, edit->context, &ignored)))
        return false;
    bool trusted =
        trust_pending(old ? old : edit->ruleset, &findings, &ignored) && !findings.notes.count;
    ruleset_free(old);
    return trusted;
}

static bool edit_file(struct allow_edit *edit)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!open_draft(edit) || !load_draft(edit))
        return false;
    bool trusted = was_trusted(edit);
    for (size_t i = 0; i < edit->request->value_count; i++)
        if (!add_value(edit, edit->request->values[i]))
            return false;
    if (!edit->result->changed)
        return true;
    jsonc_encode(&edit->draft, &bytes);
    if (!project_save(edit->result->path, &bytes, edit->error))
        return false;
    if (trusted && !trust_accept_if_risky(edit->ruleset, edit->error))
        report_line(edit, "The change is not recorded as trusted: ", edit->error->text, "", "");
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
