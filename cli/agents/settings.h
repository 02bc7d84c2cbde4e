/* Puts our entries into the text of an agent's settings, or takes them out, and changes no other
 * byte. Nothing here touches a file. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"
#include "cli/agents/agent.h"

struct agent_settings {
    const struct agent *agent;
    const char *name;   /* for messages */
    struct buffer text; /* in UTF-8, without a byte order mark; the caller frees it */
};

/* `words` are the hook's command. After a failure, the text must be discarded. */
struct settings_editor {
    /* Leaves entries that are up to date as they are, and replaces any others of ours. */
    bool (*add)(struct agent_settings *settings, const struct strvec *words, struct error *error);
    /* Also removes the lists and objects that this leaves empty, down to an empty text. */
    bool (*remove)(struct agent_settings *settings, struct error *error);
};

extern const struct settings_editor settings_json, settings_yaml, settings_plugin;
