#include "cli/agents/evaluate.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/agents/claude_rules.h"
#include "cli/agents/wrap.h"
#include "policy/audit/audit_writer.h"
#include "policy/exec/shell/shell_script.h"
#include "policy/fs/fs_scan.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include "policy/suggest.h"
#include "policy/trust/trust_gate.h"
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

struct evaluation {
    const struct tool_call *call;
    struct policy_choice choice; /* the file's path is absolute */
    bool wrap;
    struct ruleset *ruleset;
    struct audit_writer audit_writer;
    struct decision *decision;
};

/* A hook inside a sandbox records nothing: it can't write the log, and the enclosing run keeps its
 * own records. */
static void audit_result(struct evaluation *evaluation, const struct query_result *result)
{
    static const enum record_layer layers[] = {[KIND_URL] = LAYER_HTTP,
                                               [KIND_READ] = LAYER_FS,
                                               [KIND_WRITE] = LAYER_FS,
                                               [KIND_COMMAND] = LAYER_EXEC};
    enum record_layer layer = layers[result->verdict.kind];
    struct record record = {.layer = layer,
                            .verdict = result->verdict,
                            .subject = result->subject,
                            .value = layer == LAYER_FS ? NULL : result->value,
                            .action = evaluation->call->tool};
    struct error error;
    if (!host_view_in_sandbox(&evaluation->call->context) &&
        !audit_writer_record(&evaluation->audit_writer, &record, &error))
        cli_warn("%s", error.text);
}

/* Asks the ruleset about one subject, and adds its verdict to the decision. Like every evaluate_
 * function, it returns false for an error and true for a denial. */
static bool evaluate_query(struct evaluation *evaluation, enum verdict_kind kind,
                           const char *subject, const char *cwd, struct error *error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (evaluation->decision->kind == DECISION_DENY)
        return true;
    bool final = !evaluation->wrap && !host_view_in_sandbox(&evaluation->call->context);
    struct query query = {kind, subject, cwd, final, .unsandboxed = true};
    if (!query_run(evaluation->ruleset, &query, &result, error))
        return false;
    audit_result(evaluation, &result);
    if (verdict_allows(&result.verdict))
        return true;
    query_result_describe(evaluation->ruleset, &result, &text);
    if (result.verdict.outcome == VERDICT_ASK && evaluation->call->agent->replies.ask)
        decision_raise(evaluation->decision, DECISION_ASK, "picket's policy doesn't list %s",
                       result.subject);
    else
        decision_raise(evaluation->decision, DECISION_DENY,
                       "picket %s\nOnly the user can change the policy. If you need this, ask them "
                       "to, and give them any command above. Don't work around it.",
                       buffer_text(&text));
    return true;
}

/* Whether the agent would open another file than the one that the text spells. */
static bool is_encoded(const struct agent *agent, const char *path)
{
    if (text_starts(path, "file://"))
        return true;
    for (const char *at = path; agent->decodes_paths && (at = strchr(at, '%')); at++)
        if (isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]))
            return true;
    return agent->decodes_paths && path[0] == '@';
}

/* Makes a path from the agent absolute. Symlinks and `..` stay in it. */
static bool absolute_path(const struct evaluation *evaluation, const char *path, char out[PATH_MAX],
                          struct error *error)
{
    if (is_encoded(evaluation->call->agent, path))
        return fail(error, "\"%s\" may be decoded; give a plain absolute path", path);
    if (path[0] == '~' && !path_after_tilde(path))
        return fail(error, "\"%s\" may mean a user's home folder; give an absolute path", path);
    return context_expand_from(&evaluation->ruleset->context, evaluation->call->cwd, path, out,
                               error);
}

/* Some agents resolve `symlink/..` lexically and some leave it to the kernel, so both are
 * checked. */
static bool evaluate_path(struct evaluation *evaluation, enum verdict_kind kind, const char *path,
                          struct error *error)
{
    char full[PATH_MAX];
    if (!absolute_path(evaluation, path, full, error) ||
        !evaluate_query(evaluation, kind, full, NULL, error))
        return false;
    if (!strstr(full, "/.."))
        return true;
    path_clean(full);
    return evaluate_query(evaluation, kind, full, NULL, error);
}

static bool evaluate_file(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (tool_call_text(evaluation->call, tool->extra) && subject[0] != '/' &&
        absolute_path(evaluation, subject, path, error) && stat(path, &status) != 0)
        return fail(error, "there is no %s; give the file's absolute path", path);
    return evaluate_path(evaluation, tool->use == USE_WRITE ? KIND_WRITE : KIND_READ, subject,
                         error);
}

static bool evaluate_fetch(struct evaluation *evaluation, const struct agent_tool *tool,
                           const char *subject, struct error *error)
{
    (void)tool;
    return evaluate_query(evaluation, KIND_URL, subject, NULL, error);
}

/* Patches, in the format that starts with "*** Begin Patch". Agents differ in the spacing that they
 * accept, so any line that could be a file header is treated as one. */

#define HEADERS "addfile|updatefile|deletefile|movefile|moveto"
#define MAX_PATCH_FILES 10000

/* The length of the white space at `text`, as JavaScript, Python or Rust would trim it. */
static size_t space_at(const char *text)
{
    uint32_t code = 0;
    size_t length = *text ? text_utf8(text, strnlen(text, 4), &code) : 0;
    bool space = code <= ' ' || code == 0x85 || code == 0xa0 || code == 0x1680 ||
                 (code >= 0x2000 && code <= 0x200a) || code == 0x2028 || code == 0x2029 ||
                 code == 0x202f || code == 0x205f || code == 0x3000 || code == 0xfeff;
    return space ? length : 0;
}

/* Every word with :// in it counts as a URL. */
static bool evaluate_prompt(struct evaluation *evaluation, const struct agent_tool *tool,
                            const char *subject, struct error *error)
{
    AUTO_BUFFER struct buffer word = {0};
    for (const char *at = subject; *at; at += space_at(at)) {
        buffer_truncate(&word, 0);
        while (*at && !space_at(at))
            buffer_add_char(&word, *at++);
        if (word.failed)
            return fail_memory(error);
        if (strstr(buffer_text(&word), "://") &&
            !evaluate_fetch(evaluation, tool, word.data, error))
            return false;
    }
    return true;
}

static char *trim(char *text)
{
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *at = text; *at;) {
        size_t space = space_at(at);
        at += space ? space : 1;
        end = space ? end : at;
    }
    *end = '\0';
    return text;
}

/* Returns what follows the colon of a header line, or NULL for any other line. */
static char *after_header(char *line, char name[16])
{
    size_t length = 0;
    line = trim(line);
    if (!text_starts(line, "***"))
        return NULL;
    for (line += 3; *line && *line != ':' && length < 15;) {
        if (space_at(line))
            line += space_at(line);
        else
            name[length++] = (char)tolower((unsigned char)*line++);
    }
    name[length] = '\0';
    return *line == ':' && agent_names_hold(HEADERS, name) ? line + 1 : NULL;
}

static bool evaluate_header(struct evaluation *evaluation, const char *name, char *paths,
                            struct error *error)
{
    char *arrow = text_equal(name, "movefile") ? strstr(paths, "->") : NULL;
    if (arrow) {
        *arrow = '\0';
        if (!evaluate_path(evaluation, KIND_WRITE, trim(arrow + 2), error))
            return false;
    }
    return evaluate_path(evaluation, KIND_WRITE, trim(paths), error);
}

static bool evaluate_patch(struct evaluation *evaluation, const struct agent_tool *tool,
                           const char *subject, struct error *error)
{
    AUTO_FREE char *copy = strdup(subject);
    size_t files = 0;
    char name[16];
    if (!copy)
        return fail_memory(error);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char *paths = after_header(line, name);
        if (paths && ++files > MAX_PATCH_FILES)
            return fail(error, "the patch names more than %d files", MAX_PATCH_FILES);
        if (paths && !evaluate_header(evaluation, name, paths, error))
            return false;
    }
    return files || fail(error, "the call's %s names no file", tool->subject);
}

/* Tools that read a whole folder. A hook can't filter their results, so a search is denied if it
 * would reach a file that may not be read. */

struct tool_search {
    const struct fs_rules *rules;
    char folder[PATH_MAX];
    const char *filter; /* a glob of names, or NULL */
    char found[PATH_MAX];
};

/* Returns the glob if it only matches file names, or else NULL. Tools agree on what such a glob
 * means, apart from letter case, but not on any other kind. */
static const char *plain_filter(const char *glob)
{
    if (glob && text_starts(glob, "**/"))
        glob += strlen("**/");
    return glob && *glob && !strpbrk(glob, "/{,![\\ \t\n") ? glob : NULL;
}

static bool filtered_out(const struct tool_search *search, const char *path)
{
    struct stat status;
    return search->filter && fnmatch(search->filter, path_base(path), FNM_CASEFOLD) != 0 &&
           stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool on_match(void *context, enum fs_found what, const struct fs_rule *rule,
                     const char *path)
{
    struct tool_search *search = context;
    (void)rule;
    if (search->found[0] || what != FS_FOUND_MATCH)
        return false;
    if (!path_within(path, search->folder))
        return path_within(search->folder, path);
    if (fs_denial(search->rules, FS_READ, path, NULL) && !filtered_out(search, path))
        text_copy(search->found, PATH_MAX, path);
    return !search->found[0];
}

static bool find_denied(struct tool_search *search, struct error *error)
{
    if (!fs_reaches_into(search->rules, FS_DENY_READ, search->folder))
        return true;
    struct fs_rules *copy = fs_rules_copy(search->rules, error);
    struct fs_scan scan = {.effects = 1U << FS_DENY_READ, .found = on_match, .context = search};
    if (!copy)
        return false;
    bool scanned = fs_scan(copy, &scan, error);
    fs_rules_free(copy);
    return scanned;
}

static bool evaluate_contents(struct evaluation *evaluation, const char *path, const char *glob,
                              struct error *error)
{
    struct tool_search search = {evaluation->ruleset->filesystem, .filter = plain_filter(glob)};
    struct stat status;
    if (evaluation->decision->kind == DECISION_DENY || !realpath(path, search.folder) ||
        (stat(search.folder, &status) == 0 && !S_ISDIR(status.st_mode)))
        return true;
    if (path_within(search.folder, "/proc") || text_equal(search.folder, "/"))
        text_copy(search.found, PATH_MAX, "/proc/self/environ");
    else if (!find_denied(&search, error))
        return false;
    if (!search.found[0])
        return true;
    if (!evaluate_query(evaluation, KIND_READ, search.found, NULL, error))
        return false;
    buffer_add_text(&evaluation->decision->reason,
                    "\nThe search would read that path. You may search a narrower folder, or files "
                    "of one kind with a glob such as *.c.");
    return true;
}

static bool evaluate_folder(struct evaluation *evaluation, const char *subject, const char *glob,
                            struct error *error)
{
    char path[PATH_MAX];
    if (!evaluate_path(evaluation, KIND_READ, subject, error) ||
        !absolute_path(evaluation, subject, path, error) ||
        !evaluate_contents(evaluation, path, glob, error))
        return false;
    if (!strstr(path, "/.."))
        return true;
    path_clean(path);
    return evaluate_contents(evaluation, path, glob, error);
}

static bool evaluate_search(struct evaluation *evaluation, const struct agent_tool *tool,
                            const char *subject, struct error *error)
{
    return evaluate_folder(evaluation, subject, tool_call_text(evaluation->call, tool->extra),
                           error);
}

/* A pattern is a search of the folder before its first wildcard. It may also be a file's name. */
static bool evaluate_glob(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error)
{
    char folder[PATH_MAX];
    size_t length = strcspn(subject, "*?[{(\\");
    (void)tool;
    if (!evaluate_folder(evaluation, subject, NULL, error))
        return false;
    if (!subject[length])
        return true;
    while (length && subject[length - 1] != '/')
        length--;
    const char *rest = subject + length;
    if (strstr(rest, "..") || strstr(rest, "{/") || strstr(rest, ",/") || strchr(rest, '\\'))
        return fail(error, "the pattern \"%s\" may lead out of its folder; give plainer ones",
                    subject);
    text_format(folder, sizeof folder, "%.*s", (int)length, subject);
    return evaluate_folder(evaluation, length ? folder : ".", strchr(rest, '(') ? NULL : rest,
                           error);
}

/* The part of the pattern before its first wildcard may lead out of the folder, so it is checked
 * too. */
static bool evaluate_list(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error)
{
    const char *pattern = tool_call_text(evaluation->call, tool->extra);
    char folder[PATH_MAX], start[PATH_MAX];
    size_t length = pattern ? strcspn(pattern, "*?[{") : 0;
    while (length && pattern[length - 1] != '/')
        length--;
    if (!length)
        return evaluate_path(evaluation, KIND_READ, subject, error);
    if (length >= PATH_MAX || !text_format(start, PATH_MAX, "%.*s", (int)length, pattern) ||
        !path_join(folder, subject, start))
        return fail(error, "the pattern is longer than %d bytes", PATH_MAX - 1);
    return evaluate_path(evaluation, KIND_READ, text_starts(start, "~/") ? start : folder, error);
}

/* Shell calls are checked against the command rules, then rewritten to run in the sandbox. */

#define OUR_NAMES "picket|fence"

/* The subcommands that change nothing, which an agent may call. */
static const struct {
    const char *first, *second;
} harmless[] = {
    {"check|log|doctor"},
    {"config", "show|lint|schema|plan"},
    {"hooks", "print|status"},
    {"sandbox", "list"},
};

static bool is_picket(const struct evaluation *evaluation, const char *word)
{
    return agent_names_hold(OUR_NAMES, path_base(word)) ||
           text_equal(word, evaluation->ruleset->context.program);
}

static bool is_harmless(const struct shell_command *command)
{
    const char *first = command->count > 1 ? command->words[1].text : "";
    const char *second = command->count > 2 ? command->words[2].text : "";
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (agent_names_hold(harmless[i].first, first) &&
            (!harmless[i].second || agent_names_hold(harmless[i].second, second)))
            return true;
    return command->count == 2 &&
           agent_names_hold("-h|--help|-v|--version|--list-templates|--linux-features", first);
}

static void deny_picket_calls(struct evaluation *evaluation, const struct shell_script *script)
{
    for (size_t i = 0; i < script->count; i++)
        if (is_picket(evaluation, script->commands[i].words[0].text) &&
            !is_harmless(&script->commands[i]))
            decision_raise(
                evaluation->decision, DECISION_DENY,
                "picket denied: an agent may not call picket or fence to choose or change "
                "the policy.\nRemedy: run the command by itself, or ask the user to make "
                "the change. `picket check` and `picket config show` are allowed.");
}

static bool wrap_command(struct evaluation *evaluation, const struct agent_tool *tool,
                         const char *text, const struct shell_script *script, struct error *error)
{
    AUTO_BUFFER struct buffer wrapped = {0};
    struct wrapping wrapping = {evaluation->call, tool, evaluation->ruleset, evaluation->choice};
    if (!evaluation->ruleset->context.program[0])
        return fail(error, "can't find picket's own program");
    wrap_add_command(&wrapping, text, script, &wrapped);
    tool_call_add_input(evaluation->call, tool->subject, buffer_text(&wrapped),
                        &evaluation->decision->input);
    return !wrapped.failed || fail_memory(error);
}

static bool evaluate_script(struct evaluation *evaluation, const struct agent_tool *tool,
                            const char *text, struct error *error)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    const char *workdir = tool_call_text(evaluation->call, tool->extra);
    char cwd[PATH_MAX];
    if (!absolute_path(evaluation, workdir ? workdir : ".", cwd, error) ||
        !evaluate_query(evaluation, KIND_COMMAND, text, cwd, error))
        return false;
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    if (script.traits & SHELL_TOO_LARGE)
        return fail(error, "the command is too large or too deeply nested to be read");
    deny_picket_calls(evaluation, &script);
    if (!evaluation->wrap || evaluation->decision->kind == DECISION_DENY)
        return true;
    if (evaluation->call->agent->has_claude_rules)
        claude_rules_apply(&evaluation->ruleset->context, text, &script, evaluation->decision);
    return wrap_command(evaluation, tool, text, &script, error);
}

static bool evaluate_shell(struct evaluation *evaluation, const struct agent_tool *tool,
                           const char *subject, struct error *error)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, subject);
    struct wrapping wrapping = {evaluation->call, tool, evaluation->ruleset, evaluation->choice};
    const char *inner = script.count == 1 && is_picket(evaluation, script.commands->words[0].text)
                            ? wrap_script_within(&wrapping, script.commands, subject)
                            : NULL;
    return evaluate_script(evaluation, tool, inner ? inner : subject, error);
}

typedef bool evaluate_use(struct evaluation *evaluation, const struct agent_tool *tool,
                          const char *subject, struct error *error);

static evaluate_use *const uses[] = {
    [USE_SHELL] = evaluate_shell, [USE_READ] = evaluate_file,     [USE_WRITE] = evaluate_file,
    [USE_PATCH] = evaluate_patch, [USE_SEARCH] = evaluate_search, [USE_LIST] = evaluate_list,
    [USE_FETCH] = evaluate_fetch, [USE_GLOB] = evaluate_glob,     [USE_PROMPT] = evaluate_prompt,
};

/* Any subject but a command may also be a list, and what to fetch an object with a url. */
static bool evaluate_value(struct evaluation *evaluation, const struct agent_tool *tool,
                           const struct jsonc_node *node, size_t *count, struct error *error)
{
    if (node->type == JSONC_NULL || text_equal(node->text, ""))
        return true;
    if (tool->use == USE_FETCH && jsonc_member(node, "url"))
        return evaluate_value(evaluation, tool, jsonc_member(node, "url"), count, error);
    if (tool->use != USE_SHELL && node->type == JSONC_ARRAY) {
        for (const struct jsonc_node *item = node->first; item; item = item->next)
            if (!evaluate_value(evaluation, tool, item, count, error))
                return false;
        return true;
    }
    if (node->type != JSONC_STRING)
        return fail(error, "the call's %s is %s, not a string", tool->subject,
                    jsonc_type_name(node->type));
    ++*count;
    return uses[tool->use](evaluation, tool, node->text, error);
}

static bool evaluate_rows(struct evaluation *evaluation, const struct agent_tool *first,
                          struct error *error)
{
    const struct tool_call *call = evaluation->call;
    size_t count = 0;
    for (const struct agent_tool *tool = first; tool; tool = tool_call_row(call, tool + 1))
        for (const struct jsonc_node *node = call->input->first; node; node = node->next)
            if (agent_names_hold(tool->subject, node->key) &&
                !evaluate_value(evaluation, tool, node, &count, error))
                return false;
    if (count || first->optional)
        return true;
    if (first->use == USE_SEARCH || first->use == USE_LIST)
        return uses[first->use](evaluation, first, ".", error);
    return fail(error, "the call of %s has no %s", call->tool, first->subject);
}

/* Tools that picket doesn't know. What such a tool does with a path is unknown too, so the path
 * must be both readable and writable. Its command can't be wrapped, since it may not be a shell's.
 */

#define COMMAND_KEYS "command|cmd|command_line|commandLine"
#define PATH_KEYS "path|paths|file_path|file_paths|filePath|filePaths|dir_path|notebook_path"

static const struct agent_tool unknown_paths[] = {
    {"", USE_READ, PATH_KEYS},
    {"", USE_WRITE, PATH_KEYS},
};

/* An MCP server's paths and commands are often another machine's. */
static bool is_worth_judging(const struct tool_call *call, const struct strvec *passed)
{
    if (!strncasecmp(call->tool, "mcp_", 4) || !strncasecmp(call->tool, "mcp:", 4))
        return false;
    for (size_t i = 0; i < passed->count; i++)
        if (fnmatch(passed->items[i], call->tool, 0) == 0)
            return false;
    for (const struct jsonc_node *node = call->input ? call->input->first : NULL; node;
         node = node->next)
        if (node->key && agent_names_hold(COMMAND_KEYS "|" PATH_KEYS, node->key))
            return true;
    return false;
}

static bool evaluate_unknown(struct evaluation *evaluation, struct error *error)
{
    const struct tool_call *call = evaluation->call;
    struct decision *decision = evaluation->decision;
    size_t count = 0;
    for (const struct jsonc_node *node = call->input->first; node; node = node->next) {
        if (agent_names_hold(COMMAND_KEYS, node->key) && node->type != JSONC_NULL &&
            !host_view_in_sandbox(&call->context))
            decision_raise(decision, DECISION_DENY,
                           "picket denied: the call has a command that "
                           "would run in no sandbox. Use the shell tool.");
        for (size_t i = 0; i < COUNT_OF(unknown_paths); i++)
            if (agent_names_hold(PATH_KEYS, node->key) &&
                !evaluate_value(evaluation, &unknown_paths[i], node, &count, error))
                decision_raise(decision, DECISION_DENY, "picket denied: %s", error->text);
    }
    if (decision->kind != DECISION_DENY)
        return true;
    buffer_printf(&decision->reason,
                  "\npicket doesn't know the tool %s. To let it pass unjudged, the user can "
                  "install the hook again with --pass-tool ",
                  call->tool);
    text_add_shell(&decision->reason, call->tool);
    return true;
}

static bool evaluate_with_ruleset(struct evaluation *evaluation, const struct agent_tool *first,
                                  struct error *error)
{
    bool inside = host_view_in_sandbox(&evaluation->call->context);
    /* Inside a sandbox whose policy the hook can't see, the empty policy would deny all work. */
    if (inside && !suggest_source(evaluation->ruleset) && (!first || first->use != USE_SHELL))
        return true;
    if (!host_view_take(evaluation->ruleset, error))
        return false;
    return first ? evaluate_rows(evaluation, first, error) : evaluate_unknown(evaluation, error);
}

bool evaluate_call(const struct tool_call *call, const struct hook_options *options,
                   struct decision *decision, struct error *error)
{
    const struct agent_tool *first = tool_call_row(call, call->agent->tools);
    struct policy_choice choice = options->policy;
    struct evaluation evaluation = {
        call, choice, options->wrap && !host_view_in_sandbox(&call->context), .decision = decision};
    struct error unlogged;
    if (first ? first->use == USE_NONE : !is_worth_judging(call, &options->passed_tools))
        return true;
    evaluation.ruleset = trust_gate_load(
        &(struct trust_gate){cli_sink(true), .trusted_only = true},
        &(struct policy_request){choice.settings, choice.template_name, .strict = true},
        &call->context, error);
    if (!evaluation.ruleset)
        return false;
    audit_writer_init(&evaluation.audit_writer, evaluation.ruleset);
    bool evaluated = evaluate_with_ruleset(&evaluation, first, error);
    if (!audit_writer_close(&evaluation.audit_writer, &unlogged))
        cli_warn("%s", unlogged.text);
    ruleset_free(evaluation.ruleset);
    return evaluated &&
           ((!decision->reason.failed && !decision->input.failed) || fail_memory(error));
}
