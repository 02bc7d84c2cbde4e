#include "policy/tools/import.h"

#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/load/merge.h"
#include "policy/load/rule_index.h"
#include "policy/load/rule_list.h"

/* Maps each sandbox setting to a picket field, or to advice if there is no equivalent. */
static const struct imported_setting {
    const char *name, *field, *advice;
} settings[] = {
    {"allowPty", "allowPty"},
    {"network.allowedDomains", "network.allowedDomains"},
    {"network.deniedDomains", "network.deniedDomains"},
    {"network.allowUnixSockets", "network.allowUnixSockets"},
    {"network.allowAllUnixSockets", "network.allowAllUnixSockets"},
    {"network.allowLocalBinding", "network.allowLocalBinding"},
    {"network.allowMachLookup", "macos.mach.lookup"},
    {"network.httpProxyPort", NULL, "it names a proxy of your own; see network.upstreamProxy"},
    {"network.socksProxyPort", NULL, "it names a proxy of your own; see network.upstreamProxy"},
    {"network.parentProxy", NULL, "put one URL in network.parentProxy"},
    {"filesystem.denyRead", "filesystem.denyRead"},
    {"filesystem.allowRead", "filesystem.exceptRead"},
    {"filesystem.allowWrite", "filesystem.allowWrite"},
    {"filesystem.denyWrite", "filesystem.denyWrite"},
    {"filesystem.allowGitConfig", "filesystem.allowGitConfig"},
    {"excludedCommands", NULL, "no command runs outside the sandbox"},
};

void import_note(struct import *import, const struct jsonc_node *node, const char *format, ...)
{
    AUTO_BUFFER struct buffer note = {0};
    buffer_printf(&note, "%s:%u: ", import->document->name, node->key_at.line);
    va_list list;
    va_start(list, format);
    buffer_vprintf(&note, format, list);
    va_end(list);
    text_add_line(&import->notes, "", buffer_text(&note));
    import->failed |= note.failed;
}

void import_add(struct import *import, const struct jsonc_node *node, const char *field,
                const char *value)
{
    struct error error;
    if (!merge_grant(&import->policy, &(struct policy_grant){field, value, field}, &error))
        import_note(import, node, "not converted: \"%.200s\": %s", node->text, error.text);
}

bool import_expect(struct import *import, const struct jsonc_node *node, enum jsonc_type type)
{
    if (node && node->type != type && node->type != JSONC_NULL)
        import_note(import, node, "not converted: %s is %s, not %s",
                    node->key ? node->key : "an entry", jsonc_type_name(node->type),
                    jsonc_type_name(type));
    return node && node->type == type;
}

/* A deny for every folder of the disk would make each start search it all. */
static void add_entry(struct import *import, const struct jsonc_node *node, const char *field)
{
    const char *text = node->text;
    bool path = text_starts(field, "filesystem.");
    text += path && text_starts(text, "//");
    if (text_starts(field, "filesystem.deny") && text_starts(text, "/**/"))
        import_note(import, node,
                    "narrowed: \"%.200s\" now covers the working directory and the "
                    "writable paths, not the whole disk",
                    text++);
    import_add(import, node, field, text);
}

static void convert_setting(struct import *import, const struct jsonc_node *node, const char *field)
{
    if (!field_is_list(field_find(field))) {
        if (import_expect(import, node, JSONC_BOOLEAN))
            import_add(import, node, field, node->text);
    } else if (import_expect(import, node, JSONC_ARRAY)) {
        for (const struct jsonc_node *entry = node->first; entry; entry = entry->next)
            if (import_expect(import, entry, JSONC_STRING))
                add_entry(import, entry, field);
    }
}

static bool is_empty_or_false(const struct jsonc_node *node)
{
    return node->type == JSONC_NULL || (node->type == JSONC_BOOLEAN && !jsonc_is_true(node)) ||
           (!node->text && !node->count);
}

static void convert_member(struct import *import, const char *section,
                           const struct jsonc_node *node)
{
    char name[128];
    const char *advice = "picket has no such setting";
    text_format(name, sizeof name, "%s%s%s", section, *section ? "." : "", node->key);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (text_equal(settings[i].name, name) && settings[i].field) {
            convert_setting(import, node, settings[i].field);
            return;
        }
        if (text_equal(settings[i].name, name))
            advice = settings[i].advice;
    }
    if (!is_empty_or_false(node))
        import_note(import, node, "not converted: %s: %s", name, advice);
}

/* picket can hide a credential, but can't replace it with a masked value. */
static void convert_credentials(struct import *import, const struct jsonc_node *list,
                                const char *key, const char *field)
{
    for (const struct jsonc_node *entry = list->first; entry; entry = entry->next) {
        const struct jsonc_node *value = jsonc_member(entry, key);
        if (!jsonc_string(value)) {
            import_note(import, entry, "not converted: a credential with no \"%s\"", key);
            continue;
        }
        if (text_equal(jsonc_string(jsonc_member(entry, "mode")), "mask"))
            import_note(import, value, "narrowed: \"%.200s\" is hidden, not masked", value->text);
        add_entry(import, value, field);
    }
}

static void convert_section(struct import *import, const struct jsonc_node *section)
{
    bool credentials = text_equal(section->key, "credentials");
    for (const struct jsonc_node *node = section->first; node; node = node->next) {
        if (credentials && node->type == JSONC_ARRAY && text_equal(node->key, "files"))
            convert_credentials(import, node, "path", "filesystem.denyRead");
        else if (credentials && node->type == JSONC_ARRAY && text_equal(node->key, "envVars"))
            convert_credentials(import, node, "name", "env.deny");
        else
            convert_member(import, section->key, node);
    }
}

void import_sandbox(struct import *import, const struct jsonc_node *object)
{
    for (const struct jsonc_node *node = object->first; node; node = node->next) {
        if (text_equal(node->key, "network") || text_equal(node->key, "filesystem") ||
            text_equal(node->key, "credentials")) {
            if (import_expect(import, node, JSONC_OBJECT))
                convert_section(import, node);
        } else if (!text_equal(node->key, "enabled") && !text_equal(node->key, "$schema")) {
            convert_member(import, "", node);
        }
    }
}

bool import_check_root(const struct import *import, struct error *error)
{
    const struct jsonc_node *root = import->document->root;
    if (!root || root->type == JSONC_OBJECT)
        return true;
    error_set(error, "settings are an object in { }, not %s", jsonc_type_name(root->type));
    return jsonc_fail_at(import->document, root->at, error);
}

bool import_finish(struct import *import, struct error *error)
{
    return (rule_lists_unique(&import->policy) && !import->failed && !import->notes.failed) ||
           fail_memory(error);
}

static void note_lifted(struct import *import, const char *allow, const struct rule_index *denies)
{
    AUTO_BUFFER struct buffer lifted = {0};
    size_t at = 0;
    for (const struct rule *deny; (deny = rule_index_next_wider(denies, allow, &at));)
        buffer_printf(&lifted, " \"%.200s\"", deny->text);
    for (const struct rule_chain *link = rule_index_within(denies, allow); link; link = link->next)
        buffer_printf(&lifted, " \"%.200s\"", link->rule.text);
    AUTO_BUFFER struct buffer note = {0};
    if (lifted.size)
        buffer_printf(&note, "%s: command.allow \"%.200s\" lifts the inherited deny of%s",
                      import->document->name, allow, buffer_text(&lifted));
    text_add_printable(&import->notes, buffer_text(&note));
    buffer_add_text(&import->notes, note.size ? "\n" : "");
}

/* Load errors are ignored here. The caller reports them when it stores or prints the result. */
void import_note_lifted(struct import *import, const char *text)
{
    struct error ignored;
    const struct rule_list *allows = &import->policy.command.allow;
    struct policy *whole = policy_load(&(struct policy_request){POLICY_NAME, .draft = text},
                                       import->context, &ignored);
    AUTO_RULE_INDEX struct rule_index denies = {0};
    import->failed |= whole && !rule_index_add(&denies, &whole->command.deny);
    for (size_t i = 0; i < allows->count; i++)
        note_lifted(import, allows->items[i].text, &denies);
    policy_free(whole);
}

bool import_srt(struct import *import, struct error *error)
{
    if (!import_check_root(import, error))
        return false;
    if (import->document->root)
        import_sandbox(import, import->document->root);
    return import_finish(import, error);
}
