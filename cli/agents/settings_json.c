#include "cli/agents/settings.h"

#include "base/json/jsonc_edit.h"
#include "base/text.h"
#include "cli/agents/hook_command.h"
#include <string.h>

/* The containers from the root down to one of our entries, which is last. */
struct trail {
    const struct jsonc_node *nodes[6];
    size_t count;
};

static const char *command_of(const struct jsonc_node *node)
{
    return jsonc_string(jsonc_member(node, "command"));
}

/* Counts our entries below the trail's last node, and stores the trail to the last one in
 * `found`. */
static size_t find_ours(const struct agent *agent, struct trail trail, struct trail *found)
{
    const struct jsonc_node *node = trail.nodes[trail.count - 1];
    size_t total = 0;
    if (hook_command_is_ours(agent, command_of(node))) {
        *found = trail;
        return 1;
    }
    if (trail.count++ == COUNT_OF(trail.nodes))
        return 0;
    for (const struct jsonc_node *child = node->first; child; child = child->next) {
        trail.nodes[trail.count - 1] = child;
        total += find_ours(agent, trail, found);
    }
    return total;
}

static size_t find_in_document(const struct agent *agent, const struct jsonc *document,
                               struct trail *found)
{
    const struct jsonc_node *hooks = jsonc_member(document->root, "hooks");
    return hooks ? find_ours(agent, (struct trail){{document->root, hooks}, 2}, found) : 0;
}

/* Whether the container holds only one child and white space, so that deleting it loses no
 * comment. */
static bool holds_nothing_else(const struct jsonc *document, const struct jsonc_node *container)
{
    const char *text = document->text.data;
    const struct jsonc_node *child = container->first;
    size_t open = container->at.offset + 1;
    return open + strspn(text + open, " \t\r\n") == child->key_at.offset &&
           child->end + strspn(text + child->end, " \t\r\n,") == container->end - 1;
}

static bool delete_entry(struct jsonc *document, const struct trail *trail, struct error *error)
{
    const size_t group = 3; /* hooks.EVENT[n], whose matcher is of no use without its hooks */
    size_t at = trail->count - 1;
    while (at > 1 && (at == group + 1 || holds_nothing_else(document, trail->nodes[at - 1])))
        at--;
    return jsonc_delete(document, trail->nodes[at - 1], trail->nodes[at], error);
}

static bool delete_all(const struct agent *agent, struct jsonc *document, struct error *error)
{
    struct trail trail;
    while (find_in_document(agent, document, &trail))
        if (!delete_entry(document, &trail, error))
            return false;
    return true;
}

/* Whether `node` has all that `wanted` has. The user may have added more, such as a time-out. */
static bool includes(const struct jsonc_node *node, const struct jsonc_node *wanted)
{
    if (!node || !wanted || node->type != wanted->type || !text_equal(node->text, wanted->text))
        return false;
    for (const struct jsonc_node *part = wanted->first; part; part = part->next) {
        const struct jsonc_node *child = node->first;
        while (child && !(text_equal(child->key, part->key) && includes(child, part)))
            child = child->next;
        if (!child)
            return false;
    }
    return true;
}

static bool append_all(const struct agent *agent, struct jsonc *document,
                       const struct strvec *words, struct error *error)
{
    if (agent->versioned && !jsonc_member(document->root, "version") &&
        !jsonc_set(document, (const char *const[]){"version", NULL}, jsonc_member, "1", error))
        return false;
    for (const struct registration *row = agent->registrations; row->event; row++) {
        AUTO_BUFFER struct buffer entry = {0};
        hook_command_add_entry(agent, row, words, &entry);
        if (entry.failed)
            return fail_memory(error);
        if (!jsonc_append(document, (const char *const[]){"hooks", row->event, NULL}, jsonc_member,
                          entry.data, error))
            return false;
    }
    return true;
}

static bool parse_settings(const struct agent_settings *settings, struct jsonc *document,
                           struct error *error)
{
    return jsonc_parse(document, settings->name, buffer_text(&settings->text), settings->text.size,
                       error);
}

static bool set_text(struct agent_settings *settings, const char *text, struct error *error)
{
    buffer_truncate(&settings->text, 0);
    buffer_add_text(&settings->text, text);
    return !settings->text.failed || fail_memory(error);
}

static bool add_hook(struct agent_settings *settings, const struct strvec *words,
                     struct error *error)
{
    const struct agent *agent = settings->agent;
    AUTO_JSONC struct jsonc document = {0};
    AUTO_JSONC struct jsonc wanted = {.name = settings->name};
    struct trail trail;
    if (!parse_settings(settings, &document, error) || !append_all(agent, &wanted, words, error))
        return false;
    if (includes(document.root, wanted.root) &&
        find_in_document(agent, &document, &trail) == find_in_document(agent, &wanted, &trail))
        return true;
    return delete_all(agent, &document, error) && append_all(agent, &document, words, error) &&
           set_text(settings, buffer_text(&document.text), error);
}

/* Whether this is the empty document that add_hook starts a new file with. */
static bool is_bare(const char *text)
{
    return text_equal(text, "{}\n") || text_equal(text, "{\n  \"version\": 1\n}\n");
}

static bool remove_ours(struct agent_settings *settings, struct error *error)
{
    AUTO_JSONC struct jsonc document = {0};
    struct trail trail;
    if (!parse_settings(settings, &document, error))
        return false;
    if (!find_in_document(settings->agent, &document, &trail))
        return true;
    return delete_all(settings->agent, &document, error) &&
           set_text(settings, is_bare(document.text.data) ? "" : document.text.data, error);
}

void settings_json_find_command(const struct agent_settings *settings, struct buffer *command)
{
    AUTO_JSONC struct jsonc document = {0};
    struct trail trail;
    struct error error;
    if (parse_settings(settings, &document, &error) &&
        find_in_document(settings->agent, &document, &trail))
        buffer_add_text(command, command_of(trail.nodes[trail.count - 1]));
}

const struct settings_editor settings_json = {add_hook, remove_ours};
