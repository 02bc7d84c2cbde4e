#include "cli/agents/agent.h"

#include <string.h>

#define SPECIFIC(members) "{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\"," members "}}"
#define DECISION(word) "\"permissionDecision\":\"" word "\""
#define WITH_REASON ",\"permissionDecisionReason\":%s"

static const struct registration pre_tool_use[] = {
    {"PreToolUse", "{\"hooks\": [{\"type\": \"command\", \"command\": %s}], \"matcher\": %s}"},
    {0},
};

/* The hook sees every tool, so that one which a later version adds doesn't pass unseen. */
#define EVERY_TOOL "{\"hooks\": [{\"type\": \"command\", \"command\": %s}], \"matcher\": \".*\"}"

static const struct registration before_any_tool[] = {{"PreToolUse", EVERY_TOOL}, {0}};
static const struct registration gemini_events[] = {{"BeforeTool", EVERY_TOOL}, {0}};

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
    {"LSP", USE_READ, "filePath"},
    {"Artifact", USE_READ, "file_path|file_paths", .optional = true},
    {"Artifact", USE_WRITE, "out_dir"},
    {"SendUserFile|SendUserMessage", USE_READ, "files|attachments", .optional = true},
    {"Projects", USE_READ, "local_path", .optional = true},
    {"Workflow", USE_READ, "scriptPath", .optional = true},
    {"EnterWorktree", USE_READ, "path", .optional = true},
    {"SlashCommand|Skill", USE_NONE, "", .optional = true},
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

/* Version 2 has `shell` for `bash`, and `path` for `filePath`. */
static const struct agent_tool opencode_tools[] = {
    {"bash|Bash|shell", USE_SHELL, "command", "workdir|cwd"},
    {"read|lsp", USE_READ, "filePath|path"},
    {"write|edit|multiedit", USE_WRITE, "filePath|path"},
    {"apply_patch|patch", USE_PATCH, "patchText"},
    {"grep", USE_SEARCH, "path", "include"},
    {"glob|list", USE_LIST, "path", "pattern"},
    {"webfetch", USE_FETCH, "url"},
    {"task|subagent", USE_NONE, "", .optional = true},
    {0},
};

static const struct agent_tool gemini_tools[] = {
    {"run_shell_command", USE_SHELL, "command", "dir_path"},
    {"read_file", USE_READ, "file_path"},
    {"read_many_files", USE_GLOB, "include"},
    {"write_file|replace", USE_WRITE, "file_path", "old_string"},
    {"grep_search|search_file_content", USE_SEARCH, "dir_path", "include_pattern"},
    {"glob|list_directory", USE_LIST, "dir_path", "pattern"},
    {"web_fetch", USE_PROMPT, "prompt"},
    {"web_fetch", USE_FETCH, "url"},
    {"get_internal_docs", USE_NONE, "", .optional = true},
    {0},
};

static const struct agent_tool devin_tools[] = {
    {"exec", USE_SHELL, "command", "workdir|cwd"},
    {"read|notebook_read", USE_READ, "file_path|notebook_path|path"},
    {"write|edit|notebook_edit", USE_WRITE, "file_path|notebook_path|path"},
    {"apply_patch", USE_PATCH, "patch|input|command"},
    {"grep", USE_SEARCH, "path"},
    {"glob", USE_LIST, "path", "pattern"},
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
        .program = "claude",
        .oldest = "2.0.10",
        .tested = "2.1.358",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "CLAUDE_PROJECT_DIR",
        .tools = claude_tools,
        /* "allow" would skip the user's prompt. */
        .replies = {.deny = SPECIFIC(DECISION("deny") WITH_REASON),
                    .wrap = SPECIFIC("\"updatedInput\":%s"),
                    .ask = SPECIFIC(DECISION("ask") WITH_REASON),
                    .wrap_and_ask = SPECIFIC(DECISION("ask") ",\"updatedInput\":%s")},
        .keeps_cwd = true,
        .has_claude_rules = true,
        .registrations = before_any_tool,
        .json_extras = JSON_BOM,
        .next_step = "Restart Claude Code to use it.",
    },
    {
        .name = "codex",
        .title = "Codex",
        .program = "codex",
        .tested = "0.177.3",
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
        .program = "cursor-agent",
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
        .keeps_cwd = true,
        .registrations = cursor_events,
        .versioned = true,
    },
    {
        .name = "opencode",
        .title = "OpenCode",
        .program = "opencode",
        .tested = "2.2.5",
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
        .program = "hermes",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "TERMINAL_CWD",
        .tools = hermes_tools,
        .replies = {.deny = "{\"action\":\"block\",\"message\":%s}",
                    .wrap = "{\"action\":\"modify\",\"args\":%s}"},
        .wraps_on_request = true, /* its terminal may be on another machine */
        .hides_workdir = true,
        .format = SETTINGS_YAML,
        .keeps_cwd = true,
        .registrations = hermes_events,
        .next_step = "Hermes skips a hook until you accept it: start Hermes in a terminal, or with "
                     "--accept-hooks.",
    },
    {
        .name = "windsurf",
        .title = "Windsurf",
        .program = "windsurf",
        .tool_key = "agent_action_name",
        .input_key = "tool_info",
        .tools = windsurf_tools,
        .registrations = windsurf_events,
        .next_step = "Only Cascade calls this hook. Devin Local, the default agent since Windsurf "
                     "became Devin Desktop, would not: for that, install with --devin.",
    },
    {
        .name = "devin",
        .title = "Devin",
        .program = "devin",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "DEVIN_PROJECT_DIR",
        .tools = devin_tools,
        .replies = {.wrap = SPECIFIC("\"updatedInput\":%s")},
        .wraps_on_request = true, /* a version that ignores new input would give no sign */
        .hides_workdir = true,
        .keeps_cwd = true,
        .registrations = before_any_tool,
        .next_step = "Start a new Devin session, and see that /hooks lists it.",
    },
    {
        .name = "gemini",
        .title = "Gemini CLI",
        .program = "gemini",
        .tested = "0.72.0",
        .tool_key = "tool_name",
        .input_key = "tool_input",
        .workspace_variable = "GEMINI_PROJECT_DIR",
        .tools = gemini_tools,
        .replies = {.deny = "{\"decision\":\"deny\",\"reason\":%s}",
                    .wrap = "{\"hookSpecificOutput\":{\"hookEventName\":\"BeforeTool\","
                            "\"tool_input\":%s}}"},
        .decodes_paths = true,
        .registrations = gemini_events,
        .json_extras = JSON_COMMENTS,
        .next_step = "Restart Gemini CLI to use it. It calls no hook in a folder that you haven't "
                     "told it to trust.",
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
