/* `picket hooks print`, `install` and `uninstall`, which take the same flags. */
#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/agents/hook_command.h"
#include "cli/agents/settings.h"
#include "cli/agents/uninstall_state.h"
#include "policy/fs/agent_files.h"
#include "policy/suggest.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct hooks_options {
    bool chosen[AGENT_COUNT];
    struct hook_options hook;
    const char *file;
    bool yes;
};

#define AT(member) offsetof(struct hooks_options, member)

static const struct option_spec option_table[] = {
    {"claude", 0, OPTION_FLAG, AT(chosen[AGENT_CLAUDE]), .help = "Select Claude Code"},
    {"codex", 0, OPTION_FLAG, AT(chosen[AGENT_CODEX]), .help = "Select Codex"},
    {"cursor", 0, OPTION_FLAG, AT(chosen[AGENT_CURSOR]), .help = "Select Cursor"},
    {"opencode", 0, OPTION_FLAG, AT(chosen[AGENT_OPENCODE]), .help = "Select OpenCode"},
    {"hermes", 0, OPTION_FLAG, AT(chosen[AGENT_HERMES]), .help = "Select Hermes"},
    {"windsurf", 0, OPTION_FLAG, AT(chosen[AGENT_WINDSURF]), .help = "Select Windsurf's Cascade"},
    {"devin", 0, OPTION_FLAG, AT(chosen[AGENT_DEVIN]),
     .help = "Select Devin CLI and Devin Desktop"},
    {"gemini", 0, OPTION_FLAG, AT(chosen[AGENT_GEMINI]), .help = "Select Gemini CLI"},
    {"file", 'f', OPTION_TEXT, AT(file), "FILE", HINT_FILE,
     "Edit this file instead of the agent's settings for this user"},
    POLICY_OPTIONS(struct hooks_options, hook.policy),
    HOOK_OPTIONS(AT(hook)),
    {"force", 'y', OPTION_FLAG, AT(yes),
     .help = "Do nothing; this is accepted for Fence's scripts"},
};

struct hooks_edit {
    const struct invocation *invocation;
    const struct hooks_options *options;
    const struct agent *agent;
    const struct settings_editor *editor;
    struct context context;
    char path[PATH_MAX];
    bool exists;
    struct buffer original;
    struct agent_settings settings;
    struct strvec words;
    struct buffer output;
};

static bool choose_agent(struct hooks_edit *task, struct error *error)
{
    for (size_t i = 0; i < AGENT_COUNT; i++) {
        if (task->options->chosen[i] && task->agent)
            return fail(error, "name one agent at a time");
        if (task->options->chosen[i])
            task->agent = &agents[i];
    }
    if (!task->agent)
        return fail(error, "name an agent: --claude, --codex, --cursor, --devin, --gemini, "
                           "--hermes, --opencode or --windsurf");
    task->editor = agent_settings_editor(task->agent);
    task->settings = (struct agent_settings){task->agent, task->path};
    return true;
}

/* If the path is OpenCode's configuration file, changes it to where that OpenCode looks for
 * plugins. */
static bool plugin_beside(char path[PATH_MAX], struct error *error)
{
    if ((!text_ends(path, ".json") && !text_ends(path, ".jsonc")) || !path_up(path))
        return true;
    bool own_folder = agent_names_hold("opencode|.opencode", path_base(path));
    return path_join(path, path,
                     own_folder ? "plugins/picket.js" : ".opencode/plugins/picket.js") ||
           fail(error, "the path is too long");
}

static bool find_file(struct hooks_edit *task, struct error *error)
{
    if (!task->options->file)
        return agent_files_default(&task->context, task->agent->name, task->path) ||
               fail(error, "there is no home folder; name the settings with --file");
    return context_expand(&task->context, task->options->file, task->path, error) &&
           (task->agent->format != SETTINGS_PLUGIN || plugin_beside(task->path, error));
}

static bool read_file(struct hooks_edit *task, struct error *error)
{
    if (!find_file(task, error))
        return false;
    task->exists = agent_settings_read(&task->settings, error);
    if (!task->exists)
        return error->code == ENOENT;
    buffer_add_text(&task->original, buffer_text(&task->settings.text));
    return !task->original.failed || fail_memory(error);
}

static bool write_file(const struct hooks_edit *task, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    const struct buffer *text = &task->settings.text;
    char folder[PATH_MAX];
    encoding_encode(buffer_text(text), text->size, task->settings.encoding, &bytes);
    if (bytes.failed || text->failed)
        return fail_memory(error);
    text_copy(folder, sizeof folder, task->path);
    path_up(folder);
    return file_make_folders(folder, 0777, error) &&
           file_replace(task->path, buffer_text(&bytes), bytes.size, 0666, error);
}

static bool is_unchanged(const struct hooks_edit *task)
{
    return text_equal(buffer_text(&task->original), buffer_text(&task->settings.text));
}

static void add_status_line(struct hooks_edit *task, const char *before, const char *between)
{
    buffer_printf(&task->output, "%s %s hook %s ", before, task->agent->title, between);
    text_add_line(&task->output, "", task->path);
}

/* A policy that is named must load, or the hook would deny everything. */
static bool check_policy(const struct hooks_edit *task, struct policy_choice choice,
                         struct error *error)
{
    struct ruleset *ruleset = ruleset_load(
        &(struct policy_request){choice.settings, choice.template_name}, &task->context, error);
    if (!ruleset)
        return !choice.settings && !choice.template_name;
    if (!suggest_source(ruleset))
        cli_warn("no policy is found from here, and without one the agent may write and fetch "
                 "nothing; run `%s config init`, or add --template code",
                 task->invocation->program);
    ruleset_free(ruleset);
    return true;
}

static bool add_hook(struct hooks_edit *task, bool checked, struct error *error)
{
    struct hook_options hook = task->options->hook;
    char settings[PATH_MAX];
    if (hook.wrap && !task->agent->replies.wrap)
        return fail(error, "%s's hooks can't change a command, so --wrap would do nothing",
                    task->agent->title);
    if (!hook_command_pin(&hook.policy, settings, error) ||
        (checked && !check_policy(task, hook.policy, error)))
        return false;
    hook_command_words(task->agent, &task->context, task->invocation->program, &hook, &task->words);
    return task->words.failed ? fail_memory(error)
                              : task->editor->add(&task->settings, &task->words, error);
}

static bool print_hook(struct hooks_edit *task, struct error *error)
{
    text_copy(task->path, PATH_MAX, "the settings");
    if (!add_hook(task, false, error))
        return false;
    buffer_add_text(&task->output, buffer_text(&task->settings.text));
    return true;
}

/* If a hook of ours was already installed, the note from that installation is kept. */
static void note_uninstall_state(const struct hooks_edit *task)
{
    struct agent_settings stripped = {task->agent, task->path};
    struct error error;
    if (strstr(buffer_text(&task->original), agent_files_flag(task->agent->name)))
        return;
    buffer_add_text(&stripped.text, buffer_text(&task->settings.text));
    if (!stripped.text.failed && task->editor->remove(&stripped, &error))
        uninstall_state_note(&task->context, task->path,
                             task->exists ? buffer_text(&task->original) : NULL,
                             buffer_text(&stripped.text));
    buffer_free(&stripped.text);
}

static void add_advice(struct hooks_edit *task)
{
    const struct agent *agent = task->agent;
    if (!agent->replies.wrap || (agent->wraps_on_request && !task->options->hook.wrap))
        buffer_printf(&task->output,
                      "It checks commands but doesn't sandbox them. For that, %srun %s itself "
                      "under picket.\n",
                      agent->replies.wrap ? "add --wrap, or " : "", agent->title);
    if (agent->next_step)
        buffer_printf(&task->output, "%s\n", agent->next_step);
}

static bool install_hook(struct hooks_edit *task, struct error *error)
{
    if (!read_file(task, error) || !agent_settings_check(&task->settings, error) ||
        !add_hook(task, true, error))
        return false;
    if (is_unchanged(task)) {
        add_status_line(task, "The", "is already installed in");
        return true;
    }
    if (!write_file(task, error))
        return false;
    note_uninstall_state(task);
    add_status_line(task, "Installed the", "in");
    add_advice(task);
    return true;
}

/* A file that held only the hook is deleted, unless it existed before the hook or is a symlink. */
static bool save_remainder(struct hooks_edit *task, struct error *error)
{
    struct buffer *text = &task->settings.text;
    struct stat status;
    if (uninstall_state_restore(&task->context, task->path, text) || text->size)
        return write_file(task, error);
    if (lstat(task->path, &status) == 0 && S_ISREG(status.st_mode))
        return unlink(task->path) == 0 || fail_errno(error, "can't remove %s", task->path);
    buffer_add_text(text, task->agent->format == SETTINGS_JSON ? "{}\n" : "");
    return write_file(task, error);
}

static bool uninstall_hook(struct hooks_edit *task, struct error *error)
{
    if (!read_file(task, error) || !task->editor->remove(&task->settings, error))
        return false;
    if (is_unchanged(task)) {
        add_status_line(task, "No", "is installed in");
        return true;
    }
    if (!save_remainder(task, error))
        return false;
    uninstall_state_forget(&task->context, task->path);
    add_status_line(task, "Removed the", "from");
    return true;
}

static int hooks_main(const struct invocation *invocation)
{
    const char *name = invocation->subcommand->name;
    bool (*step)(struct hooks_edit *, struct error *) =
        text_equal(name, "hooks install")     ? install_hook
        : text_equal(name, "hooks uninstall") ? uninstall_hook
                                              : print_hook;
    struct hooks_edit task = {invocation, invocation->options};
    struct error error;
    bool done = choose_agent(&task, &error) && context_init(&task.context, NULL, NULL, &error) &&
                step(&task, &error);
    int status = done ? cli_print(&task.output) : cli_fail(&error);
    buffer_free(&task.original);
    buffer_free(&task.settings.text);
    buffer_free(&task.output);
    strvec_free(&task.words);
    return status;
}

#define HOOKS_SUBCOMMAND(word, text)                                                               \
    {                                                                                              \
        .name = "hooks " word, .summary = (text),                                                  \
        SUBCOMMAND_OPTIONS(option_table, struct hooks_options), .run = hooks_main                  \
    }

const struct subcommand cmd_hooks_install =
    HOOKS_SUBCOMMAND("install", "Make a coding agent's tools follow the policy");
const struct subcommand cmd_hooks_print =
    HOOKS_SUBCOMMAND("print", "Print the settings that give a coding agent picket's hook");
const struct subcommand cmd_hooks_uninstall =
    HOOKS_SUBCOMMAND("uninstall", "Remove picket's hook from a coding agent's settings");
