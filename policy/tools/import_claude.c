/* Claude Code's permission rules, such as Bash(git push:*), Read(./.env) and WebFetch(domain:x). */
#include "base/path.h"
#include "base/text.h"
#include "policy/load/rule_index.h"
#include "policy/tools/import.h"
#include <string.h>

struct permission {
    struct import *import;
    const struct jsonc_node *node;
    bool allows;
    const struct rule_index *denied; /* commands; only set if `allows` */
    char *specifier;                 /* what stood in the brackets; "" for the whole tool */
};

static void note_skipped(const struct permission *rule, const char *why)
{
    import_note(rule->import, rule->node, "not converted: %.200s: %s", rule->node->text, why);
}

static void add_allow_or_deny(const struct permission *rule, const char *allow, const char *deny,
                              const char *value)
{
    import_add(rule->import, rule->node, rule->allows ? allow : deny, value);
}

/* In Claude Code a deny wins, but in picket an allow does. So an allow that overlaps a deny must be
 * dropped. */
static bool overlaps_deny(const struct rule_index *denied, const char *allow)
{
    size_t at = 0;
    return rule_index_within(denied, allow) || rule_index_next_wider(denied, allow, &at);
}

static void convert_command(const struct permission *rule)
{
    char *words = rule->specifier;
    size_t length = strlen(words);
    bool whole_words =
        !text_ends(words, "*") || text_ends(words, ":*") || text_ends(words, " *") || length == 1;
    length -= text_ends(words, ":*") ? 2 : text_ends(words, "*");
    while (length && words[length - 1] == ' ')
        length--;
    words[length] = '\0';
    if (strchr(words, '*'))
        note_skipped(rule, "a command rule is a prefix of words, with no * inside");
    else if (rule->allows && !length)
        note_skipped(rule, "commands are allowed unless denied");
    else if (rule->allows && overlaps_deny(rule->denied, words))
        note_skipped(rule, "here it would lift a deny; commands are allowed unless denied");
    else
        add_allow_or_deny(rule, "command.allow", "command.deny", length ? words : "*");
    if (!whole_words && !rule->allows && !strchr(words, '*'))
        import_note(rule->import, rule->node, "narrowed: %.200s matches whole words only",
                    rule->node->text);
}

static bool is_user_settings(const struct import *import)
{
    char folder[PATH_MAX];
    return import->context->home[0] && path_join(folder, import->context->home, ".claude") &&
           path_within(import->document->name, folder);
}

/* Two slashes start an absolute path, and one a path from the settings' own root. As in gitignore,
 * a bare name matches at any depth. */
static void convert_path(const struct permission *rule, const char *allow, const char *deny)
{
    AUTO_BUFFER struct buffer path = {0};
    const char *text = rule->specifier, *slash = strchr(text, '/');
    if (!*text && !text_equal(rule->allows ? allow : deny, "filesystem.allowWrite")) {
        note_skipped(rule, "it names no path");
        return;
    }
    if (text_starts(text, "//**/") && !rule->allows) {
        import_note(rule->import, rule->node,
                    "narrowed: %.200s now covers the working directory and "
                    "the writable paths, not the whole disk",
                    rule->node->text);
        text += 2;
    } else if (text_starts(text, "//")) {
        text++;
    } else if (*text == '/') {
        buffer_add_text(&path, is_user_settings(rule->import) ? "~/.claude" : ".");
    } else if (!*text || text_equal(text, "*") || text_equal(text, "**")) {
        text = ".";
    } else if (!rule->allows && !text_equal(text, "~") && !text_equal(text, ".") &&
               (!slash || (!slash[1] && *text != '~' && !text_equal(text, "./")))) {
        buffer_add_text(&path, "**/");
    }
    /* A leading `**` would also bind every writable path, such as the caches. Only the user's own
     * settings are meant to reach that far. */
    bool deep = text_starts(path.size ? buffer_text(&path) : text, "**/");
    if (deep && !rule->allows && !is_user_settings(rule->import) && *rule->specifier != '/') {
        bool bare = path.size;
        buffer_truncate(&path, 0);
        buffer_add_text(&path, bare ? "./**/" : "./");
    }
    buffer_add_text(&path, text);
    rule->import->failed |= path.failed;
    add_allow_or_deny(rule, allow, deny, buffer_text(&path));
}

static void convert_read(const struct permission *rule)
{
    convert_path(rule, "filesystem.allowRead", "filesystem.denyRead");
}

static void convert_write(const struct permission *rule)
{
    convert_path(rule, "filesystem.allowWrite", "filesystem.denyWrite");
}

static void convert_fetch(const struct permission *rule)
{
    static const char prefix[] = "domain:";
    if (text_starts(rule->specifier, prefix))
        add_allow_or_deny(rule, "network.allowedDomains", "network.deniedDomains",
                          rule->specifier + strlen(prefix));
    else
        note_skipped(rule, "it names no domain");
}

static const struct {
    const char *name;
    void (*convert)(const struct permission *rule);
} tools[] = {
    {"Bash", convert_command},   {"Read", convert_read},       {"Edit", convert_write},
    {"Write", convert_write},    {"MultiEdit", convert_write}, {"NotebookEdit", convert_write},
    {"WebFetch", convert_fetch},
};

static void convert_rule(struct permission *rule)
{
    char *name =
        arena_text(&rule->import->policy.arena, rule->node->text + strspn(rule->node->text, " "));
    rule->import->failed |= !name;
    if (!name)
        return;
    for (size_t end = strlen(name); end && name[end - 1] == ' ';)
        name[--end] = '\0';
    rule->specifier = name + strcspn(name, "(");
    if (*rule->specifier && !text_ends(name, ")")) {
        note_skipped(rule, "its bracket is not closed");
        return;
    }
    if (*rule->specifier) {
        name[strlen(name) - 1] = '\0';
        *rule->specifier++ = '\0';
        rule->specifier += strspn(rule->specifier, " ");
    }
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (text_equal(name, tools[i].name)) {
            tools[i].convert(rule);
            return;
        }
    }
    note_skipped(rule, "picket has no rules for this tool");
}

static void convert_list(struct import *import, const struct jsonc_node *list, bool allows)
{
    AUTO_RULE_INDEX struct rule_index denied = {0};
    if (!list || !import_expect(import, list, JSONC_ARRAY))
        return;
    import->failed |= allows && !rule_index_add(&denied, &import->policy.command.deny);
    for (const struct jsonc_node *node = list->first; node; node = node->next)
        if (import_expect(import, node, JSONC_STRING))
            convert_rule(&(struct permission){import, node, allows, &denied});
}

/* Denies come first, since each allow is checked against them. */
static void convert_permissions(struct import *import, const struct jsonc_node *permissions)
{
    const struct jsonc_node *ask = jsonc_member(permissions, "ask");
    const struct jsonc_node *folders = jsonc_member(permissions, "additionalDirectories");
    convert_list(import, jsonc_member(permissions, "deny"), false);
    if (ask && ask->count)
        import_note(import, ask, "narrowed: the rules under \"ask\" became denies");
    convert_list(import, ask, false);
    convert_list(import, jsonc_member(permissions, "allow"), true);
    if (folders && import_expect(import, folders, JSONC_ARRAY))
        for (const struct jsonc_node *node = folders->first; node; node = node->next)
            if (import_expect(import, node, JSONC_STRING))
                import_add(import, node, "filesystem.allowWrite", node->text);
}

bool import_claude(struct import *import, struct error *error)
{
    const struct jsonc_node *permissions = jsonc_member(import->document->root, "permissions");
    const struct jsonc_node *sandbox = jsonc_member(import->document->root, "sandbox");
    const struct jsonc_node *enabled = jsonc_member(sandbox, "enabled");
    if (!import_check_root(import, error))
        return false;
    /* That sandbox lets the working directory be written without a rule. */
    if (jsonc_is_true(enabled))
        import_add(import, enabled, "filesystem.allowWrite", ".");
    if (import_expect(import, permissions, JSONC_OBJECT))
        convert_permissions(import, permissions);
    if (import_expect(import, sandbox, JSONC_OBJECT))
        import_sandbox(import, sandbox);
    return import_finish(import, error);
}
