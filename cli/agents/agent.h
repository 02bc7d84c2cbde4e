/* What picket knows of each coding agent: the tools that its events name, the replies that it
 * understands, and where its hook is registered. All of it is static. */
#pragma once

#include <stdbool.h>

enum tool_use {
    USE_SHELL,
    USE_READ,
    USE_WRITE,
    USE_PATCH,  /* the subject is a patch that names the files it writes */
    USE_SEARCH, /* reads every file in a folder */
    USE_LIST,   /* reads only the names in a folder */
    USE_FETCH,
    USE_GLOB,   /* reads every file that a pattern matches */
    USE_PROMPT, /* fetches every URL in a text */
    USE_NONE,   /* its input looks like a command or a path, but names nothing on this machine */
};

/* `subject` and `extra` are keys of the tool's input. Words joined by | are alternatives, and every
 * subject that is present is checked. A tool with several rows needs a subject in at least one of
 * them, unless it searches or lists, or its first row is optional. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
struct agent_tool {
    const char *names;
    enum tool_use use;
    const char *subject;
    /* A shell's working directory; the glob of a search or a listing; or, for a write, text that is
     * to be replaced, in a file that the tool goes looking for if it is missing. */
    const char *extra;
    bool optional;
};

/* Templates for the replies. %s stands for a JSON string, or in `wrap` and `wrap_and_ask` for the
 * new input. */
struct replies {
    const char *pass;
    const char *deny; /* NULL: the reason goes to standard error, and the status is 2 */
    const char *wrap;
    const char *ask, *wrap_and_ask; /* NULL if the agent can't be made to ask its user */
};

enum settings_format {
    SETTINGS_JSON,
    SETTINGS_YAML,
    SETTINGS_PLUGIN, /* a file of our own */
};

/* What an agent is known to read in its JSON settings. It may drop a file with anything else. */
enum json_extra {
    JSON_COMMENTS = 1,
    JSON_BOM = 2,
};

/* One element of the list at hooks.EVENT. The first %s is the command, the second the matcher. */
struct registration {
    const char *event, *entry;
};

struct agent {
    const char *name;    /* as in policy/fs/agent_files.h, which has its flag and its files */
    const char *title;   /* for people */
    const char *program; /* on PATH */
    const char *oldest;  /* earlier versions ignore the hook or its replies; NULL if not known */
    const char *tested;  /* the latest version that was run with the hook; NULL if none was */

    const char *tool_key, *input_key; /* in an event */
    const char *workspace_variable;   /* names the project; if unset, the event does */
    const struct agent_tool *tools;   /* ends with a row that has no names */
    struct replies replies;
    const char *wrap_variable; /* a variable that, set to 1, acts as --wrap */

    const struct registration *registrations; /* ends with a row that has no event */
    const char *next_step;                    /* what the user must do after installing */
    enum settings_format format;
    unsigned json_extras;
    bool versioned; /* its file needs "version": 1 */

    bool wraps_on_request; /* it wraps commands only with --wrap */
    bool model_picks_cwd;  /* the model sets the event's cwd, so that can't name the project */
    bool hides_workdir;    /* a shell call may start in a folder that its event doesn't show */
    bool keeps_cwd;        /* a `cd` holds for its next shell call */
    bool decodes_paths;    /* its tools drop a leading @, and decode %XX */
    bool has_claude_rules; /* see claude_rules.h */
};

enum agent_id {
    AGENT_CLAUDE,
    AGENT_CODEX,
    AGENT_CURSOR,
    AGENT_OPENCODE,
    AGENT_HERMES,
    AGENT_WINDSURF,
    AGENT_DEVIN,
    AGENT_GEMINI,
    AGENT_COUNT
};

extern const struct agent agents[AGENT_COUNT];

/* Whether `word` is one of the words joined by | in `words`. */
bool agent_names_hold(const char *words, const char *word);
