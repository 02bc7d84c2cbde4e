/* Lifts a denial by the narrowest edit that will do, and keeps the denies that it would take along.
 */
#include "policy/tools/allow_edit.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/rule_list.h"
#include "policy/tools/collateral.h"
#include "policy/tools/grant_value.h"
#include <sys/stat.h>

/* Host rules have no exceptions, but a deny of exactly this host can be removed. */
static bool denies_exact_host(const struct verdict *verdict, const struct grant_value *value)
{
    AUTO_RULE_SET struct rule_set deny = {0};
    struct rule rule = {verdict->pattern};
    return text_equal(verdict->rule, "network.deniedDomains") &&
           rule_set_init(&deny, field_find(verdict->rule), &(struct rule_list){&rule, 1}) &&
           rule_set_find(&deny, value->entry.data);
}

static bool add_once(struct allow_edit *edit, const struct verdict *verdict, const char *list,
                     const char *entry)
{
    return allow_has_entry(edit, list, entry) ? allow_fail_denied(edit, verdict)
                                              : allow_append(edit, list, entry);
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
        if (exception->link_length || !allow_is_drafted(edit, exception, value))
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
        if (!allow_has_entry(edit, list, entry.data) && !allow_append(edit, list, entry.data))
            return false;
    }
    return !globs.failed || fail_memory(edit->error);
}

static bool add_exception(struct allow_edit *edit, const struct verdict *verdict,
                          const struct grant_value *value, const char *list)
{
    return add_once(edit, verdict, list, value->entry.data) && allow_load_draft(edit) &&
           allow_check_followed(edit, value) &&
           keep_inner_denies(edit, value, field_find(list)->effect);
}

/* A denyRead denies writing too, and that part must stay. */
static bool lift_read_deny(struct allow_edit *edit, const struct query_result *result,
                           const struct grant_value *value)
{
    char path[PATH_MAX];
    if (value->kind == KIND_WRITE)
        return allow_fail_denied(edit, &result->verdict);
    text_copy(path, sizeof path, result->subject);
    if (!add_exception(edit, &result->verdict, value, "filesystem.exceptRead") ||
        (!allow_has_entry(edit, "filesystem.denyWrite", value->entry.data) &&
         !allow_append(edit, "filesystem.denyWrite", value->entry.data)) ||
        !allow_load_draft(edit))
        return false;
    FS_EACH (exception, edit->ruleset->filesystem, FS_EXCEPT_WRITE, FS_EXCEPT_WRITE)
        FS_EACH (deny, edit->ruleset->filesystem, FS_DENY_WRITE, FS_DENY_WRITE)
            if (allow_is_drafted(edit, deny, value) && fs_lifts(exception, deny) &&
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
        (!text_equal(beneath.rule, "protected") || allow_fail_denied(edit, &beneath));
    arena_free(&arena);
    if (!liftable)
        return false;
    if (denies_path_alone(edit, &result->verdict, result->subject))
        return allow_drop_deny(edit, &result->verdict);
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
        return allow_drop_deny(edit, verdict);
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

bool allow_lift_denial(struct allow_edit *edit, const struct query_result *result,
                       const struct grant_value *value)
{
    const struct verdict *verdict = &result->verdict;
    if (verdict->origin.managed)
        return allow_fail_denied(edit, verdict);
    /* Turning the switch on would open every other listed port too. */
    if (text_equal(verdict->rule, "network.allowLocalOutbound")) {
        const struct buffer *host =
            edit->request->grant == GRANT_LOCAL ? &value->subject : &value->entry;
        return add_once(edit, verdict, "network.allowedDomains", host->data);
    }
    if (denies_exact_host(verdict, value))
        return allow_drop_deny(edit, verdict);
    if (verdict->grant == GRANT_NONE || text_equal(verdict->rule, "protected"))
        return allow_fail_denied(edit, verdict);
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
