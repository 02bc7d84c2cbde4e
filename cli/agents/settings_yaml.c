/* Adds and removes picket's hook in a YAML settings file, by editing the text in place.
 *
 * The hook's entry is one line. It is inserted at the start of its list, and a new key at the start
 * of its map, because there the indentation is known and no multi-line value can be split. Only the
 * root map gets new keys at its end. */
#include "cli/agents/settings.h"

#include "base/text.h"
#include "cli/agents/hook_command.h"
#include "cli/agents/yaml_tree.h"
#include <string.h>

#define DEPTH 2 /* hooks.EVENT */

struct yaml_edit {
    struct agent_settings *settings;
    const char *keys[DEPTH];
    struct yaml_tree tree;
    const struct yaml_tree_node *path[DEPTH + 1]; /* the root, then each key's value, or NULL */
    struct error *error;
};

static const char *text_of(const struct yaml_edit *edit)
{
    return buffer_text(&edit->settings->text);
}

static bool parse(struct yaml_edit *edit)
{
    if (!yaml_tree_parse(&edit->tree, edit->settings->name, &edit->settings->text, edit->error))
        return false;
    edit->path[0] = edit->tree.root;
    for (size_t i = 0; i < DEPTH; i++)
        edit->path[i + 1] = yaml_tree_member(edit->path[i], edit->keys[i]);
    return true;
}

/* Replaces a range of the text without parsing it again. The tree's offsets stay valid only before
 * `start`. */
static bool splice(struct yaml_edit *edit, size_t start, size_t end, const struct buffer *middle)
{
    struct buffer text = {0};
    buffer_add(&text, text_of(edit), start);
    buffer_add_text(&text, buffer_text(middle));
    buffer_add_text(&text, text_of(edit) + end);
    buffer_free(&edit->settings->text);
    edit->settings->text = text;
    return (!text.failed && !middle->failed) || fail_memory(edit->error);
}

static bool cut(struct yaml_edit *edit, size_t start, size_t end)
{
    return splice(edit, start, end, &(struct buffer){0});
}

static size_t line_start(const char *text, size_t at)
{
    while (at && !strchr("\r\n", text[at - 1]))
        at--;
    return at;
}

static size_t next_line(const char *text, size_t at)
{
    at += strcspn(text + at, "\r\n");
    at += text[at] == '\r';
    return at + (text[at] == '\n');
}

static int indent_at(const char *text, size_t at)
{
    return (int)strspn(text + line_start(text, at), " ");
}

/* Inserts a line for each key from `depth` on, and one for the entry. `at` is the start of a line
 * or the end of the text. */
static bool insert_lines(struct yaml_edit *edit, size_t at, int indent, size_t depth,
                         const char *entry)
{
    AUTO_BUFFER struct buffer lines = {0};
    const char *text = text_of(edit), *first = text + strcspn(text, "\r\n");
    const char *newline = *first != '\r' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
    buffer_add_text(&lines, line_start(text, at) == at ? "" : newline);
    for (; depth < DEPTH; depth++, indent += 2)
        buffer_printf(&lines, "%*s%s:%s", indent, "", edit->keys[depth], newline);
    buffer_printf(&lines, "%*s- %s%s", indent, "", entry, newline);
    return splice(edit, at, at, &lines);
}

static void add_flow(const struct yaml_edit *edit, size_t depth, const char *entry, bool bracket,
                     struct buffer *out)
{
    buffer_add_text(out, !bracket ? "" : depth < DEPTH ? "{" : "[");
    if (depth < DEPTH) {
        buffer_printf(out, "%s: ", edit->keys[depth]);
        add_flow(edit, depth + 1, entry, true, out);
    } else {
        buffer_add_text(out, entry);
    }
    buffer_add_text(out, !bracket ? "" : depth < DEPTH ? "}" : "]");
}

static bool insert_flow(struct yaml_edit *edit, size_t depth, const char *entry)
{
    AUTO_BUFFER struct buffer item = {0};
    const struct yaml_tree_node *node = edit->path[depth];
    bool null = node->type == TREE_NULL;
    buffer_add_text(&item, node->start == node->end ? " " : "");
    add_flow(edit, depth, entry, null, &item);
    buffer_add_text(&item, node->first ? ", " : "");
    return null ? splice(edit, node->start, node->end, &item)
                : splice(edit, node->start + 1, node->start + 1, &item);
}

/* Removes an empty value, as in `hooks: {}` or `hooks: null`, and inserts lines below its key. */
static bool replace_empty(struct yaml_edit *edit, size_t depth, const char *entry)
{
    const char *text = text_of(edit);
    const struct yaml_tree_node *node = edit->path[depth];
    size_t start = node->start;
    while (start && text[start - 1] == ' ')
        start--;
    size_t at = depth ? next_line(text, node->end) : edit->tree.end;
    int indent = depth ? indent_at(text, node->key->start) + 2 : 0;
    return insert_lines(edit, at, indent, depth, entry) && cut(edit, start, node->end);
}

static bool check_editable(const struct yaml_edit *edit, size_t depth)
{
    const struct yaml_tree_node *node = edit->path[depth];
    const char *what = depth ? edit->keys[depth - 1] : "the document";
    if (node->labelled || node->type == TREE_ALIAS || (depth && yaml_tree_member(node, "<<")))
        return fail(edit->error,
                    "%s: %s is shared through an anchor or has a tag; edit it by hand, with what "
                    "`hooks print` gives",
                    edit->settings->name, what);
    return node->type == TREE_NULL || node->type == (depth < DEPTH ? TREE_MAP : TREE_LIST) ||
           fail(edit->error, "%s: %s must be a %s", edit->settings->name, what,
                depth < DEPTH ? "map" : "list");
}

static bool insert(struct yaml_edit *edit, const char *entry)
{
    size_t depth = 0;
    if (!edit->path[0])
        return insert_lines(edit, edit->tree.end, 0, 0, entry);
    for (; check_editable(edit, depth); depth++) {
        const struct yaml_tree_node *node = edit->path[depth];
        if (depth < DEPTH && edit->path[depth + 1])
            continue;
        if (!node->first && !(depth && edit->path[depth - 1]->flow))
            return replace_empty(edit, depth, entry);
        if (node->flow || !node->first)
            return insert_flow(edit, depth, entry);
        size_t at = depth ? line_start(text_of(edit), node->start) : edit->tree.end;
        return insert_lines(edit, at, indent_at(text_of(edit), node->start), depth, entry);
    }
    return false;
}

static const struct yaml_tree_node *next_of_ours(const struct yaml_edit *edit,
                                                 const struct yaml_tree_node *item)
{
    for (; item; item = item->next) {
        const struct yaml_tree_node *command = yaml_tree_member(item, "command");
        if (command && hook_command_is_ours(edit->settings->agent, command->text))
            break;
    }
    return item;
}

static const struct yaml_tree_node *first_of_ours(const struct yaml_edit *edit)
{
    return edit->path[DEPTH] ? next_of_ours(edit, edit->path[DEPTH]->first) : NULL;
}

static bool cut_item(struct yaml_edit *edit, const struct yaml_tree_node *item)
{
    const char *text = text_of(edit);
    size_t start = item->start, end = item->end;
    while (start && strchr(" \t\r\n", text[start - 1]))
        start--;
    if (edit->path[DEPTH]->flow) {
        size_t comma = end + strspn(text + end, " \t\r\n");
        if (text[comma] == ',')
            return cut(edit, item->start, comma + 1 + strspn(text + comma + 1, " "));
        return cut(edit, start && text[start - 1] == ',' ? start - 1 : item->start, end);
    }
    if (!start || text[start - 1] != '-')
        return fail(edit->error, "%s: can't tell where the hook's entry starts; remove it by hand",
                    edit->settings->name);
    return cut(edit, line_start(text, start), next_line(text, end - 1));
}

/* Removes the key at `depth` if it has no value and no comment after it. */
static bool prune(struct yaml_edit *edit, size_t depth)
{
    const char *text = text_of(edit);
    const struct yaml_tree_node *node = edit->path[depth];
    if (!node || node->start != node->end || edit->path[depth - 1]->flow ||
        !strchr("\r\n", text[node->end]))
        return true;
    return cut(edit, line_start(text, node->key->start), next_line(text, node->end)) && parse(edit);
}

static bool cut_all(struct yaml_edit *edit)
{
    for (const struct yaml_tree_node *item; (item = first_of_ours(edit));)
        if (!check_editable(edit, DEPTH) || !cut_item(edit, item) || !parse(edit) ||
            !prune(edit, DEPTH) || !prune(edit, DEPTH - 1))
            return false;
    return true;
}

/* True if picket has exactly one entry, and it has the wanted values. The layout is ignored,
 * because the agent reformats its file. */
static bool is_current(const struct yaml_edit *edit, const struct yaml_tree_node *wanted)
{
    const struct yaml_tree_node *item = first_of_ours(edit);
    for (const struct yaml_tree_node *part = wanted->first; item && part; part = part->next) {
        const struct yaml_tree_node *member = yaml_tree_member(item, part->key->text);
        if (!member || !text_equal(member->text, part->text))
            return false;
    }
    return item && !next_of_ours(edit, item->next);
}

static bool add_entry(struct yaml_edit *edit, const struct buffer *entry)
{
    AUTO_YAML_TREE struct yaml_tree wanted = {0};
    if (!parse(edit) || !yaml_tree_parse(&wanted, "the new entry", entry, edit->error))
        return false;
    if (is_current(edit, wanted.root))
        return true;
    if (!cut_all(edit) || !insert(edit, entry->data))
        return false;
    return (parse(edit) && is_current(edit, wanted.root)) ||
           fail(edit->error,
                "can't add to %s as it is laid out; edit it by hand, with what `hooks print` gives",
                edit->settings->name);
}

static bool add(struct agent_settings *settings, const struct strvec *words, struct error *error)
{
    const struct registration *registration = settings->agent->registrations;
    struct yaml_edit edit = {settings, {"hooks", registration->event}, .error = error};
    AUTO_BUFFER struct buffer entry = {0};
    hook_command_add_entry(settings->agent, registration, words, &entry);
    bool added = entry.failed ? fail_memory(error) : add_entry(&edit, &entry);
    yaml_tree_free(&edit.tree);
    return added;
}

static bool remove_ours(struct agent_settings *settings, struct error *error)
{
    struct yaml_edit edit = {
        settings, {"hooks", settings->agent->registrations->event}, .error = error};
    bool removed = parse(&edit) && cut_all(&edit);
    yaml_tree_free(&edit.tree);
    return removed;
}

void settings_yaml_find_command(const struct agent_settings *settings, struct buffer *command)
{
    struct agent_settings borrowed = *settings;
    struct error error;
    struct yaml_edit edit = {
        &borrowed, {"hooks", settings->agent->registrations->event}, .error = &error};
    const struct yaml_tree_node *item = parse(&edit) ? first_of_ours(&edit) : NULL;
    if (item)
        buffer_add_text(command, yaml_tree_member(item, "command")->text);
    yaml_tree_free(&edit.tree);
}

const struct settings_editor settings_yaml = {add, remove_ours};
