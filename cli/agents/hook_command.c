#include "cli/agents/hook_command.h"

#include "base/path.h"
#include "base/system_path.h"
#include "base/text.h"
#include "policy/fs/agent_files.h"
#include <string.h>

bool hook_command_pin(struct policy_choice *choice, char storage[PATH_MAX], struct error *error)
{
    struct context here;
    if (!choice->settings || choice->settings[0] == '/')
        return true;
    if (!context_init(&here, NULL, NULL, error) ||
        !context_expand(&here, choice->settings, storage, error))
        return false;
    choice->settings = storage;
    return true;
}

static void add_policy_words(struct policy_choice choice, struct strvec *out)
{
    if (choice.settings)
        strvec_add_each(out, "--settings", choice.settings);
    if (choice.template_name)
        strvec_add_each(out, "--template", choice.template_name);
}

static void add_quoted(const struct strvec *words, bool continuing, struct buffer *out)
{
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(out, i || continuing ? " " : "");
        text_add_shell(out, words->items[i]);
    }
    out->failed |= words->failed;
}

void hook_command_add_policy(struct policy_choice choice, struct buffer *out)
{
    AUTO_STRVEC struct strvec words = {0};
    add_policy_words(choice, &words);
    add_quoted(&words, true, out);
}

/* Whether `link` is PREFIX/bin/NAME for a program in PREFIX/Cellar. */
static bool is_homebrews(const char *link, const char *program)
{
    char own[PATH_MAX];
    const char *cellar = strstr(program, "/Cellar/");
    return cellar &&
           text_format(own, sizeof own, "%.*s/bin/%s", (int)(cellar - program), program,
                       path_base(link)) &&
           text_equal(link, own);
}

/* Adds picket's absolute path, since an editor's PATH may differ from the shell's. A package
 * manager's symlink on PATH is preferred to its target, which moves with each version. Any other
 * symlink is passed over, because a sandbox may replace it, whereas the program is protected. */
static void add_program(const struct context *context, const char *called, struct strvec *out)
{
    char path[PATH_MAX], real[PATH_MAX];
    const char *rest = context_variable(context, "PATH");
    while (path_list_next_absolute(&rest, called, path)) {
        if (realpath(path, real) && text_equal(real, context->program) &&
            (system_path_of_program(path, context->home, real) ||
             is_homebrews(path, context->program))) {
            strvec_add(out, path);
            return;
        }
    }
    strvec_add(out, context->program[0] ? context->program : called);
}

void hook_command_words(const struct agent *agent, const struct context *context,
                        const char *called, const struct hook_options *options, struct strvec *out)
{
    add_program(context, called, out);
    strvec_add(out, agent_files_flag(agent->name));
    add_policy_words(options->policy, out);
    if (options->wrap && agent->wraps_on_request)
        strvec_add(out, "--wrap");
    for (size_t i = 0; i < options->passed_tools.count; i++)
        strvec_add_each(out, "--pass-tool", options->passed_tools.items[i]);
}

bool hook_command_is_ours(const struct agent *agent, const char *command)
{
    const char *flag = agent_files_flag(agent->name);
    const char *found = command ? strstr(command, flag) : NULL;
    return found && found > command && found[-1] == ' ' && strchr(" \n", found[strlen(flag)]);
}

static void add_matcher(const struct agent *agent, struct buffer *out)
{
    AUTO_STRVEC struct strvec seen = {0};
    char name[32];
    buffer_add_char(out, '"');
    for (const struct agent_tool *tool = agent->tools; tool->names; tool++) {
        for (const char *at = tool->names; *at; at += strlen(name), at += *at == '|') {
            text_format(name, sizeof name, "%.*s", (int)strcspn(at, "|"), at);
            if (!strvec_has(&seen, name))
                buffer_printf(out, "%s%s", seen.count ? "|" : "", name);
            strvec_add(&seen, name);
        }
    }
    buffer_add_char(out, '"');
    out->failed |= seen.failed;
}

void hook_command_add_entry(const struct agent *agent, const struct registration *registration,
                            const struct strvec *words, struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer command = {0};
    AUTO_BUFFER struct buffer matcher = {0};
    add_quoted(words, false, &line);
    text_add_json(&command, buffer_text(&line));
    add_matcher(agent, &matcher);
    hook_command_fill(registration->entry, buffer_text(&command), buffer_text(&matcher), out);
    out->failed |= line.failed || command.failed || matcher.failed;
}

void hook_command_fill(const char *pattern, const char *first, const char *later,
                       struct buffer *out)
{
    for (const char *slot; (slot = strstr(pattern, "%s")); pattern = slot + 2, first = later) {
        buffer_add(out, pattern, (size_t)(slot - pattern));
        buffer_add_text(out, first);
    }
    buffer_add_text(out, pattern);
}
