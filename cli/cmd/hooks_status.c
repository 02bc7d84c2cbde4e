/* `picket hooks status`: which hooks are installed, and whether the installed agents would call
 * them. An agent that skips a hook gives no sign of it. */
#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/agents/installed_version.h"
#include "cli/agents/settings.h"
#include "cli/agents/switches.h"
#include "cli/cli.h"
#include "policy/fs/agent_files.h"
#include <errno.h>
#include <unistd.h>

struct status_options {
    bool json;
};

static const struct option_spec option_table[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct status_options, json), .help = "Print a JSON list"},
};

/* In rising order of severity. The last two make the exit status 1. */
enum hook_state {
    HOOK_NONE,
    HOOK_ACTIVE,
    HOOK_UNTESTED, /* nothing is wrong, but the agent's version is unknown or wasn't tried */
    HOOK_OUTDATED, /* it is called, but misses what a new installation would see */
    HOOK_INACTIVE,
};

static const char *const state_names[] = {"none", "active", "untested", "outdated", "inactive"};

/* One line of the output: a file with a hook, or an agent with none. */
struct hook_status {
    const struct agent *agent;
    char program[PATH_MAX], version[VERSION_SIZE]; /* "" if unknown */
    const char *file;
    enum hook_state state;
    struct error reason;
};

struct status_report {
    struct context context;
    bool json, failing;
    size_t count;
    struct buffer out;
};

static void add_json_member(struct buffer *out, const char *key, const char *value)
{
    buffer_printf(out, ",\"%s\":", key);
    if (value && *value)
        text_add_json(out, value);
    else
        buffer_add_text(out, "null");
}

static void add_status(struct status_report *report, const struct hook_status *status)
{
    struct buffer *out = &report->out;
    const char *reason = status->state > HOOK_ACTIVE ? status->reason.text : NULL;
    report->failing |= status->state >= HOOK_OUTDATED;
    if (report->json) {
        buffer_printf(out, "%s{\"agent\":\"%s\"", report->count++ ? "," : "[", status->agent->name);
        add_json_member(out, "state", state_names[status->state]);
        add_json_member(out, "file", status->file);
        add_json_member(out, "program", status->program);
        add_json_member(out, "version", status->version);
        add_json_member(out, "reason", reason);
        buffer_add_char(out, '}');
        return;
    }
    const char *version = status->program[0] ? "on PATH" : "-";
    buffer_printf(out, "%-12s %-9s %s", status->agent->title,
                  status->version[0] ? status->version : version, state_names[status->state]);
    text_add_line(out, status->file ? ", in " : "", status->file ? status->file : "");
    if (reason)
        text_add_line(out, "    ", reason);
}

static enum hook_state judge_version(struct hook_status *status)
{
    const struct agent *agent = status->agent;
    struct error *reason = &status->reason;
    if (!status->version[0]) {
        (void)fail(reason, "%s %s", agent->program,
                   status->program[0] ? "didn't tell its version" : "is not on PATH");
        return HOOK_UNTESTED;
    }
    if (agent->oldest && installed_version_compare(status->version, agent->oldest, 3) < 0) {
        (void)fail(reason, "the hook needs %s %s or later; update it", agent->title, agent->oldest);
        return HOOK_INACTIVE;
    }
    if (agent->tested && installed_version_compare(status->version, agent->tested, 1) <= 0)
        return HOOK_ACTIVE;
    (void)fail(reason, "picket wasn't tested with this version; have the agent run a denied "
                       "command once, to see that it is refused");
    return HOOK_UNTESTED;
}

/* Whether installing again with the same command would leave the settings as they are. */
static bool is_current(const struct agent_settings *settings, const struct strvec *words)
{
    struct agent_settings copy = {settings->agent, settings->name};
    struct error error;
    buffer_add_text(&copy.text, buffer_text(&settings->text));
    bool same = agent_settings_editor(copy.agent)->add(&copy, words, &error) &&
                text_equal(buffer_text(&copy.text), buffer_text(&settings->text));
    buffer_free(&copy.text);
    return same;
}

static bool check_program(const struct context *context, const char *program, struct error *error)
{
    char path[PATH_MAX];
    bool found = strchr(program, '/') ? access(program, X_OK) == 0
                                      : installed_version_find(context, program, path);
    return found || fail(error, "its program, %s, is missing; install the hook again", program);
}

static enum hook_state judge_hook(const struct context *context, struct hook_status *status,
                                  const struct agent_settings *settings)
{
    AUTO_STRVEC struct strvec words = {0};
    const struct agent *agent = status->agent;
    struct error *reason = &status->reason;
    if (!agent_settings_check(settings, reason))
        return HOOK_INACTIVE;
    agent_settings_find_command(settings, &words);
    if (!words.count) {
        (void)fail(reason, "the file is malformed, or the hook is out of place; install it again");
        return HOOK_INACTIVE;
    }
    if (!check_program(context, words.items[0], reason) ||
        !switches_check(agent, context, status->file, reason))
        return HOOK_INACTIVE;
    enum hook_state state = judge_version(status);
    if (state == HOOK_INACTIVE || is_current(settings, &words))
        return state;
    /* OpenCode 2 loads only a plugin with a default export. */
    bool ignored = agent->format == SETTINGS_PLUGIN &&
                   installed_version_compare(status->version, "2", 1) >= 0 &&
                   !strstr(buffer_text(&settings->text), "export default");
    (void)fail(reason, "%s; run `picket hooks install --%s` again, with the same flags",
               ignored ? "this version ignores the plugin"
                       : "it may miss some of the agent's tools",
               agent->name);
    return ignored ? HOOK_INACTIVE : HOOK_OUTDATED;
}

/* Returns whether the file holds a hook, or may: one that can't be read is reported too. */
static bool report_file(struct status_report *report, struct hook_status *status, const char *file)
{
    struct agent_settings settings = {status->agent, file};
    bool read = agent_settings_read(&settings, &status->reason);
    bool hooked =
        read ? strstr(buffer_text(&settings.text), agent_files_flag(status->agent->name)) != NULL
             : status->reason.code != ENOENT && status->reason.code != ENOTDIR;
    if (hooked) {
        if (status->program[0] && !status->file)
            installed_version_ask(&report->context, status->program, status->version);
        status->file = file;
        status->state = read ? judge_hook(&report->context, status, &settings) : HOOK_INACTIVE;
        add_status(report, status);
    }
    buffer_free(&settings.text);
    return hooked;
}

/* Whichever folder an agent is started in, it may read the settings at the repository's root. */
static void add_repository_root(const struct context *context, struct strvec *roots)
{
    char folder[PATH_MAX], marker[PATH_MAX];
    text_copy(folder, sizeof folder, context->cwd);
    do {
        if (path_join(marker, folder, ".git") && access(marker, F_OK) == 0) {
            strvec_add(roots, folder);
            return;
        }
    } while (path_up(folder));
}

static void report_agent(struct status_report *report, const struct agent *agent)
{
    AUTO_STRVEC struct strvec roots = {0};
    AUTO_STRVEC struct strvec files = {0};
    AUTO_STRVEC struct strvec seen = {0};
    struct hook_status status = {agent};
    bool any = false;
    installed_version_find(&report->context, agent->program, status.program);
    add_repository_root(&report->context, &roots);
    agent_files_with_hooks(&report->context, agent->name, &roots, &files);
    for (size_t i = 0; i < files.count; i++) {
        if (!strvec_has(&seen, files.items[i]))
            any |= report_file(report, &status, files.items[i]);
        strvec_add(&seen, files.items[i]);
    }
    if (!any)
        add_status(report, &status);
    report->out.failed |= roots.failed || files.failed || seen.failed;
}

/* Pi's extension is a copy of contrib/pi, which `hooks install` doesn't make. */
static void report_pi(struct status_report *report)
{
    static const struct agent pi = {"pi", "Pi", .program = "pi", .tested = "1.11.0"};
    AUTO_BUFFER struct buffer text = {0};
    struct hook_status status = {&pi};
    char path[PATH_MAX];
    const char *folder = context_variable(&report->context, "PI_CODING_AGENT_DIR");
    bool on_path = installed_version_find(&report->context, pi.program, status.program);
    if (context_expand(&report->context, folder ? folder : "~/.pi/agent", path, &status.reason) &&
        path_join(path, path, "extensions/picket/index.ts") &&
        file_read(path, JSONC_MAX_BYTES, &text, &status.reason)) {
        if (on_path)
            installed_version_ask(&report->context, status.program, status.version);
        status.file = path;
        status.state = judge_version(&status);
    }
    if (strstr(buffer_text(&text), "@mariozechner/")) {
        (void)fail(&status.reason, "it is for Pi's old package, and doesn't know file:// paths; "
                                   "copy contrib/pi over it");
        status.state = HOOK_OUTDATED;
    }
    add_status(report, &status);
}

static int status_main(const struct invocation *invocation)
{
    const struct status_options *options = invocation->options;
    struct status_report report = {.json = options->json};
    struct error error;
    if (!context_init(&report.context, NULL, NULL, &error))
        return cli_fail(&error);
    for (size_t i = 0; i < AGENT_COUNT; i++)
        report_agent(&report, &agents[i]);
    report_pi(&report);
    buffer_add_text(&report.out, report.json ? "]\n" : "");
    int status = cli_print(&report.out);
    buffer_free(&report.out);
    return status || report.failing;
}

const struct subcommand cmd_hooks_status = {
    .name = "hooks status",
    .summary = "Show which hooks are installed, and whether the installed agents would call them",
    SUBCOMMAND_OPTIONS(option_table, struct status_options),
    .run = status_main,
};
