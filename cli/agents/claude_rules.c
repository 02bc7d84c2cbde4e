#include "cli/agents/claude_rules.h"

#include "base/json/jsonc.h"
#include "base/text.h"
#include "policy/fs/agent_files.h"
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

static const char *const managed_folders[] = {
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
};

void claude_rules_managed_files(struct strvec *out)
{
    for (size_t i = 0; i < COUNT_OF(managed_folders); i++) {
        char pattern[PATH_MAX];
        glob_t found = {0};
        strvec_printf(out, "%s/managed-settings.json", managed_folders[i]);
        text_format(pattern, sizeof pattern, "%s/managed-settings.d/*.json", managed_folders[i]);
        int status = glob(pattern, 0, NULL, &found);
        if (status == 0)
            strvec_add_all(out, (const char *const *)found.gl_pathv);
        out->failed |= status == GLOB_NOSPACE;
        globfree(&found);
    }
}

/* `*` is the only wildcard. A final ` *` or `:*` also matches the command without arguments. */
static bool rule_matches(const char *rule, const char *command)
{
    AUTO_BUFFER struct buffer glob = {0};
    if (!text_starts(rule, "Bash(") || !text_ends(rule, ")"))
        return false;
    bool prefix = text_ends(rule, ":*)") || text_ends(rule, " *)");
    const char *end = rule + strlen(rule) - (prefix ? 3 : 1);
    for (const char *at = rule + strlen("Bash("); at < end; at++) {
        if (*at == '?' || *at == '[')
            buffer_add_char(&glob, '\\');
        buffer_add_char(&glob, *at);
    }
    if (glob.failed || fnmatch(buffer_text(&glob), command, 0) == 0)
        return true;
    buffer_add_text(&glob, " *");
    return prefix && fnmatch(buffer_text(&glob), command, 0) == 0;
}

static void apply_list(struct decision *decision, enum decision_kind kind,
                       const struct jsonc_node *list, const char *file,
                       const struct strvec *commands)
{
    for (const struct jsonc_node *rule = list ? list->first : NULL; rule; rule = rule->next)
        for (size_t i = 0; jsonc_string(rule) && i < commands->count; i++)
            if (rule_matches(rule->text, commands->items[i]))
                decision_raise(decision, kind,
                               "The command matches the permission rule %s at %s:%u.", rule->text,
                               file, rule->at.line);
}

static void apply_file(struct decision *decision, const char *file, const struct strvec *commands)
{
    AUTO_JSONC struct jsonc settings = {0};
    struct error error;
    if (!jsonc_read(&settings, file, &error)) {
        if (error.code != ENOENT && error.code != ENOTDIR)
            decision_raise(decision, DECISION_ASK, "%s", error.text);
        return;
    }
    const struct jsonc_node *permissions = jsonc_member(settings.root, "permissions");
    apply_list(decision, DECISION_DENY, jsonc_member(permissions, "deny"), file, commands);
    apply_list(decision, DECISION_ASK, jsonc_member(permissions, "ask"), file, commands);
}

static void add_command(const struct shell_command *command, struct strvec *out)
{
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < command->count; i++)
        buffer_printf(&line, "%s%s", i ? " " : "", command->words[i].text);
    strvec_add(out, buffer_text(&line));
    out->failed |= line.failed;
}

void claude_rules_apply(const struct context *context, const char *text,
                        const struct shell_script *script, struct decision *decision)
{
    AUTO_STRVEC struct strvec commands = {0};
    AUTO_STRVEC struct strvec files = {0};
    strvec_add(&commands, text);
    for (size_t i = 0; i < script->count; i++)
        add_command(&script->commands[i], &commands);
    agent_files_list(context, "claude", &files);
    claude_rules_managed_files(&files);
    if (commands.failed || files.failed)
        decision_raise(decision, DECISION_DENY, "picket ran out of memory");
    for (size_t i = 0; i < files.count; i++)
        apply_file(decision, files.items[i], &commands);
}
