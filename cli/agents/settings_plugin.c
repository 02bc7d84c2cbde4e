/* OpenCode's plugin is a whole file of ours: contrib/opencode/picket.js with the command filled
 * in. */
#include "cli/agents/settings.h"

#include "base/json/jsonc.h"
#include "base/text.h"
#include <string.h>

#define COMMAND_LINE "const COMMAND = ["

static const unsigned char plugin[] = {
#include "opencode_plugin.inc"
};

static bool is_ours(const struct agent_settings *settings)
{
    const char *text = buffer_text(&settings->text);
    return strstr(text, COMMAND_LINE) && strstr(text, "export const Picket");
}

static bool add_hook(struct agent_settings *settings, const struct strvec *words,
                     struct error *error)
{
    struct buffer *text = &settings->text;
    const char *source = (const char *)plugin, *line = strstr(source, COMMAND_LINE);
    if (text->size && !is_ours(settings))
        return fail(error, "%s is not picket's plugin; move it away, or name another with --file",
                    settings->name);
    if (!line)
        return fail(error, "the built-in plugin has no command");
    buffer_truncate(text, 0);
    buffer_add(text, source, (size_t)(line - source) + strlen(COMMAND_LINE));
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(text, i ? ", " : "");
        text_add_json(text, words->items[i]);
    }
    buffer_add_text(text, line + strcspn(line, "]"));
    return !text->failed || fail_memory(error);
}

static bool remove_ours(struct agent_settings *settings, struct error *error)
{
    (void)error;
    if (is_ours(settings))
        buffer_truncate(&settings->text, 0);
    return true;
}

void settings_plugin_find_command(const struct agent_settings *settings, struct strvec *words)
{
    AUTO_JSONC struct jsonc list = {0};
    struct error error;
    if (!is_ours(settings))
        return;
    const char *start = strchr(strstr(settings->text.data, COMMAND_LINE), '[');
    size_t length = strcspn(start, "\n");
    while (length && start[length - 1] != ']')
        length--;
    if (!jsonc_parse(&list, settings->name, start, length, &error) || !list.root)
        return;
    for (const struct jsonc_node *word = list.root->first; jsonc_string(word); word = word->next)
        strvec_add(words, word->text);
}

const struct settings_editor settings_plugin = {add_hook, remove_ours};
