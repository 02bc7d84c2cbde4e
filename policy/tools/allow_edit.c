#include "policy/tools/allow_edit.h"

#include "base/json/jsonc_edit.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/suggest.h"
#include "policy/tools/draft_trust.h"
#include "policy/tools/grant_value.h"
#include <string.h>

bool allow_load_draft(struct allow_edit *edit)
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

void allow_report(struct allow_edit *edit, const char *verb, const char *value, const char *rest,
                  const char *field)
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

bool allow_append(struct allow_edit *edit, const char *name, const char *entry)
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
    allow_report(edit, "Added ", json.data, " to ", name);
    return jsonc_append(&edit->draft, (const char *const *)keys.items, jsonc_member_any_case,
                        json.data, edit->error);
}

bool allow_drop_deny(struct allow_edit *edit, const struct verdict *verdict)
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
            allow_report(edit, "Deleted ", verdict->pattern, " from ", verdict->rule);
            return jsonc_delete(&edit->draft, list, node, edit->error);
        }
    }
    text_format(removal, sizeof removal, "remove.%s", verdict->rule);
    return allow_append(edit, removal, verdict->pattern);
}

bool allow_fail_denied(struct allow_edit *edit, const struct verdict *verdict)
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

bool allow_has_entry(const struct allow_edit *edit, const char *name, const char *entry)
{
    const struct rule_list *list = field_value(field_find(name), edit->ruleset->policy);
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].text, entry) &&
            text_equal(list->items[i].origin.file, edit->result->path))
            return true;
    return false;
}

bool allow_is_drafted(const struct allow_edit *edit, const struct fs_rule *rule,
                      const struct grant_value *value)
{
    return text_equal(rule->source.text, value->entry.data) &&
           text_equal(rule->source.origin.file, edit->result->path);
}

bool allow_check_followed(struct allow_edit *edit, const struct grant_value *value)
{
    const struct fs_rules *rules = edit->ruleset->filesystem;
    for (size_t i = 0; i < rules->redirect_count; i++) {
        const struct fs_redirect *redirect = &rules->redirects[i];
        if (!redirect->followed && allow_is_drafted(edit, &redirect->rule, value))
            return fail(edit->error,
                        "it leads to %s, through the symlink %s; if you mean that, name the "
                        "target itself",
                        redirect->rule.base, redirect->link);
    }
    return true;
}
