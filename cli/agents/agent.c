#include "cli/agents/agent.h"

#include <string.h>

#define SPECIFIC(members) "{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\"," members "}}"
#define DECISION(word) "\"permissionDecision\":\"" word "\""
#define WITH_REASON ",\"permissionDecisionReason\":%s"

static const struct registration pre_tool_use[] = {
    {"PreToolUse", "{\"hooks\": [{\"type\": \"command\", \"command\": %s}], \"matcher\": %s}"},
    {0},
};

/* Cursor runs Claude Code's hooks too, with its own names: Shell, and `path`. */
static const struct agent_tool claude_tools[] = {
    {"Bash|Shell", USE_SHELL, "command", "working_directory|cwd"},
    {"Monitor", USE_SHELL, "command"},
    {"Monitor", USE_FETCH, "ws"},
    {"Read|NotebookRead", USE_READ, "file_path|notebook_path|path"},
    {"Write|Edit|MultiEdit|NotebookEdit", USE_WRITE, "file_path|notebook_path|path"},
    {"Grep", USE_SEARCH, "path|file_path", "glob"},
    {"Glob|LS", USE_LIST, "path", "pattern"},
    {"WebFetch", USE_FETCH, "url"},
    {0},
};

static const struct agent_tool codex_tools[] = {
    {"Bash", USE_SHELL, "command"},
    {"apply_patch", USE_PATCH, "command"},
    {"view_image", USE_READ, "path"},
    {0},
};

static const struct agent_tool cursor_tools[] = {
    {"Shell", USE_SHELL, "command", "working_directory|cwd"},
    {"Read|beforeReadFile", USE_READ, "file_path|path"},
    {"Write|Delete", USE_WRITE, "file_path|path"},
    {"Grep", USE_SEARCH, "path|file_path", "glob"},
    {"WebFetch", USE_FETCH, "url"},
    {0},
};

/* Some of Cursor's reads raise beforeReadFile alone. */
static const struct registration cursor_events[] = {
    {"preToolUse", "{\"command\": %s, \"matcher\": %s, \"failClosed\": true}"},
    {"beforeReadFile", "{\"command\": %s, \"failClosed\": true}"},
    {0},
};

static const struct agent_tool opencode_tools[] = {
    {"bash|Bash", USE_SHELL, "command", "workdir|cwd"},
    {"read|lsp", USE_READ, "filePath"},
    {"write|edit|multiedit", USE_WRITE, "filePath"},
    {"apply_patch|patch", USE_PATCH, "patchText"},
    {"grep", USE_SEARCH, "path", "include"},
    {"glob|list", USE_LIST, "path", "pattern"},
    {"webfetch", USE_FETCH, "url"},
    {0},
};

static const struct agent_tool hermes_tools[] = {
    {"terminal", USE_SHELL, "command", "workdir"},
    {"read_file", USE_READ, "path"},
    {"write_file|patch", USE_WRITE, "path"},
    {"patch", USE_PATCH, "patch"},
    {"search_files", USE_SEARCH, "path", "file_glob"},
    {"web_extract|browser_navigate", USE_FETCH, "urls|url"},
    {0},
};

static const struct registration hermes_events[] = {
    {"pre_tool_call", "{command: %s, matcher: %s, fail_closed: true}"},
    {0},
};

static const struct agent_tool windsurf_tools[] = {
    {"pre_run_command", USE_SHELL, "command_line", "cwd"},
    {"pre_read_code", USE_READ, "file_path"},
    {"pre_read_code", USE_SEARCH, "file_path"}, /* may be a whole folder */
    {"pre_write_code", USE_WRITE, "file_path"},
    {0},
};

#define WINDSURF_ENTRY "{\"command\": %s, \"show_output\": true}"

static const struct registration windsurf_events[] = {
    {"pre_run_command", WINDSURF_ENTRY},
    {"pre_read_code", WINDSURF_ENTRY},
    {"pre_write_code", WINDSURF_ENTRY},
    {0},
};

const struct agent agents[AGENT_COUNT] = {
    {
        .name = "claude",
        .title = "Claude Code",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "CLAUDE_PROJECT_DIR",
        .tools = claude_tools,
        /* "allow" would skip the user's prompt. */
        .replies = {.deny = SPECIFIC(DECISION("deny") WITH_REASON),
                    .wrap = SPECIFIC("\"updatedInput\":%s"),
                    .ask = SPECIFIC(DECISION("ask") WITH_REASON),
                    .wrap_and_ask = SPECIFIC(DECISION("ask") ",\"updatedInput\":%s")},
        .has_claude_rules = true,
        .registrations = pre_tool_use,
        .next_step = "Restart Claude Code to use it.",
    },
    {
        .name = "codex",
        .title = "Codex",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .model_picks_cwd = true,
        .tools = codex_tools,
        /* Codex accepts new input only together with "allow", and still asks for approval
         * afterwards. */
        .replies = {.deny = SPECIFIC(DECISION("deny") WITH_REASON),
                    .wrap = SPECIFIC(DECISION("allow") ",\"updatedInput\":%s")},
        .wraps_on_request = true,
        .wrap_variable = "FENCE_CODEX_WRAP",
        .hides_workdir = true,
        .registrations = pre_tool_use,
        .next_step = "Codex skips a hook until you trust it: start Codex and review it in /hooks.",
    },
    {
        .name = "cursor",
        .title = "Cursor",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "CURSOR_PROJECT_DIR",
        .tools = cursor_tools,
        /* Under failClosed, silence counts as a failure. New input may be dropped unless it comes
         * with "allow", and the command would then run in no sandbox. */
        .replies = {.pass = "{}",
                    .deny = "{\"permission\":\"deny\",\"user_message\":%s,\"agent_message\":%s}",
                    .wrap = "{\"permission\":\"allow\",\"updated_input\":%s}"},
        .hides_workdir = true,
        .registrations = cursor_events,
        .versioned = true,
    },
    {
        .name = "opencode",
        .title = "OpenCode",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .tools = opencode_tools,
        .replies = {.deny = "{\"decision\":\"deny\",\"reason\":%s}",
                    .wrap = "{\"decision\":\"wrap\",\"tool_input\":%s}"},
        .format = SETTINGS_PLUGIN,
        .next_step = "Restart OpenCode to use it.",
    },
    {
        .name = "hermes",
        .title = "Hermes",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "TERMINAL_CWD",
        .tools = hermes_tools,
        .replies = {.deny = "{\"action\":\"block\",\"message\":%s}",
                    .wrap = "{\"action\":\"modify\",\"args\":%s}"},
        .wraps_on_request = true, /* its terminal may be on another machine */
        .hides_workdir = true,
        .format = SETTINGS_YAML,
        .registrations = hermes_events,
        .next_step = "Hermes skips a hook until you accept it: start Hermes in a terminal, or with "
                     "--accept-hooks.",
    },
    {
        .name = "windsurf",
        .title = "Windsurf",
        .tool_key = "agent_action_name",
        .input_key = "tool_info",
        .tools = windsurf_tools,
        .registrations = windsurf_events,
    },
};

bool agent_names_hold(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}
