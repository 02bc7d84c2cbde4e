/* Puts our entries into the text of an agent's settings, or takes them out, and changes no other
 * byte. Only agent_settings_read touches a file. */
#pragma once

#include "base/error.h"
#include "base/json/encoding.h"
#include "base/strvec.h"
#include "cli/agents/agent.h"

struct agent_settings {
    const struct agent *agent;
    const char *name;   /* for messages */
    struct buffer text; /* in UTF-8, without a byte order mark; the caller frees it */
    struct encoding encoding;
};

/* `words` are the hook's command. After a failure, the text must be discarded. */
struct settings_editor {
    /* Leaves entries that are up to date as they are, and replaces any others of ours. */
    bool (*add)(struct agent_settings *settings, const struct strvec *words, struct error *error);
    /* Also removes the lists and objects that this leaves empty, down to an empty text. */
    bool (*remove)(struct agent_settings *settings, struct error *error);
};

extern const struct settings_editor settings_json, settings_yaml, settings_plugin;

const struct settings_editor *agent_settings_editor(const struct agent *agent);
/* Reads the file that `name` gives. error->code is ENOENT for a missing one. */
bool agent_settings_read(struct agent_settings *settings, struct error *error) MUST_USE;
/* Fails, with the reason and the remedy, if the agent might not read the file as it is written. */
bool agent_settings_check(const struct agent_settings *settings, struct error *error) MUST_USE;
/* Adds the words of the installed hook's command. Adds none if there is no hook of ours. */
void agent_settings_find_command(const struct agent_settings *settings, struct strvec *words);
/* The part of that for each format: the command as one string, or as words. */
void settings_json_find_command(const struct agent_settings *settings, struct buffer *command);
void settings_yaml_find_command(const struct agent_settings *settings, struct buffer *command);
void settings_plugin_find_command(const struct agent_settings *settings, struct strvec *words);
