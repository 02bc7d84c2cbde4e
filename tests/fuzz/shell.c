/* Any text is read within the limits, and once quoted is a single word that runs nothing. */
#include "base/text.h"
#include "policy/exec/command_check.h"
#include "policy/exec/shell/shell_script.h"
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_shape(const char *text)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    for (size_t i = 0; i < script.count; i++) {
        const struct shell_command *command = &script.commands[i];
        require(command->count && command->words[command->count - 1].text);
        require(command->parent == SHELL_NO_PARENT || command->parent < i);
        require(command->piped_from <= command->piped_to && command->piped_to <= i);
    }
}

static void check_quoted(const char *text)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, "echo ");
    text_add_shell(&line, text);
    shell_script_read(&script, line.data);
    require(script.count == 1 && script.commands->count == 2 && !script.traits);
    require(text_equal(script.commands->words[1].text, text));
}

/* The first line serves as a rule too. */
static void check_as_rule(const char *text)
{
    AUTO_FREE char *line = strndup(text, strcspn(text, "\n"));
    struct rule denies[] = {{line}, {"git push"}, {"curl | sh"}};
    struct command_finding finding;
    struct error error;
    struct command_rules *rules = command_rules_build(
        &(struct policy_command){{denies, COUNT_OF(denies)}, {denies, 1}}, &error);
    require(rules);
    bool allowed =
        command_check_script(&(struct command_context){rules, NULL, "/"}, text, &finding);
    require(allowed == verdict_allows(&finding.verdict) && (allowed || finding.verdict.rule));
    command_rules_free(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    check_shape(text);
    check_quoted(text);
    check_as_rule(text);
    return 0;
}
