#include "cli/agents/settings.h"

#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/exec/shell/shell_script.h"
#include <string.h>

const struct settings_editor *agent_settings_editor(const struct agent *agent)
{
    static const struct settings_editor *const editors[] = {
        [SETTINGS_JSON] = &settings_json,
        [SETTINGS_YAML] = &settings_yaml,
        [SETTINGS_PLUGIN] = &settings_plugin,
    };
    return editors[agent->format];
}

bool agent_settings_read(struct agent_settings *settings, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct buffer *text = &settings->text;
    if (!file_read(settings->name, JSONC_MAX_BYTES, &bytes, error))
        return false;
    if (!encoding_decode(buffer_text(&bytes), bytes.size, &settings->encoding, text, error))
        return fail_within(error, "%s", settings->name);
    return strlen(buffer_text(text)) == text->size ||
           fail(error, "%s is not a text file", settings->name);
}

/* Returns what follows the string or the comment at `at`, or else the next byte. */
static const char *skip_token(const char *at)
{
    if (text_starts(at, "//"))
        return at + strcspn(at, "\n");
    if (text_starts(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    if (*at != '"')
        return at + 1;
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* Finds the first thing that JSONC allows and the agent doesn't. */
static const char *find_extra(const char *text, unsigned extras, const char **what)
{
    const char *comma = NULL;
    for (const char *at = text; *at; at = skip_token(at)) {
        if (*at == '/' && !(extras & JSON_COMMENTS)) {
            *what = "a comment";
            return at;
        }
        if (comma && (*at == '}' || *at == ']')) {
            *what = "a trailing comma";
            return comma;
        }
        if ((unsigned char)*at >= 0x80) {
            *what = "a space that is not ASCII";
            return at;
        }
        if (!strchr("/ \t\r\n", *at))
            comma = *at == ',' ? at : NULL;
    }
    return NULL;
}

bool agent_settings_check(const struct agent_settings *settings, struct error *error)
{
    const struct agent *agent = settings->agent;
    const char *text = buffer_text(&settings->text), *what = NULL;
    if (settings->encoding.name)
        return fail(error, "%s is in %s, so %s may not read the hook in it; save it as UTF-8",
                    settings->name, settings->encoding.name, agent->title);
    if (agent->format != SETTINGS_JSON)
        return true;
    if (agent == &agents[AGENT_DEVIN] && text_equal(path_base(settings->name), "hooks.v1.json"))
        return fail(error, "%s has a layout of its own; use the config.json beside it",
                    settings->name);
    bool refused_bom = settings->encoding.bom_size && !(agent->json_extras & JSON_BOM);
    const char *found = refused_bom ? text : find_extra(text, agent->json_extras, &what);
    if (!found)
        return true;
    unsigned line = 1;
    for (const char *at = text; at < found; at++)
        line += *at == '\n';
    return fail(error, "%s:%u: %s may ignore a file with %s, and so the hook in it; remove that",
                settings->name, line, agent->title, refused_bom ? "a byte order mark" : what);
}

void agent_settings_find_command(const struct agent_settings *settings, struct strvec *words)
{
    AUTO_BUFFER struct buffer command = {0};
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    if (settings->agent->format == SETTINGS_PLUGIN)
        settings_plugin_find_command(settings, words);
    else if (settings->agent->format == SETTINGS_YAML)
        settings_yaml_find_command(settings, &command);
    else
        settings_json_find_command(settings, &command);
    shell_script_read(&script, buffer_text(&command));
    for (size_t i = 0; script.count && i < script.commands[0].count; i++)
        strvec_add(words, script.commands[0].words[i].text);
    words->failed |= command.failed;
}
