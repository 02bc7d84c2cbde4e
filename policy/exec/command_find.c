/* Looks for a list's patterns in a command, or in a whole script. */
#include "policy/exec/command_compiled.h"

#include <string.h>

const struct command_pattern *patterns_find(const struct pattern_list *list,
                                            const struct command_view *view, enum match_mode mode)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct command_pattern *pattern = &list->items[i];
        if (pattern->stage_count == 1 && !pattern->everything &&
            stage_match(pattern->stages, view, mode))
            return pattern;
    }
    return NULL;
}

const struct command_pattern *patterns_everything(const struct pattern_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].everything)
            return &list->items[i];
    return NULL;
}

static bool stage_matches_command(const struct pattern_stage *stage, struct shell_script *script,
                                  size_t index)
{
    struct command_views views;
    views_of_command(&views, &script->arena, &script->commands[index]);
    for (size_t i = 0; i < views.count; i++)
        if (stage_match(stage, &views.items[i], MATCH_DENY))
            return true;
    return views.failed;
}

/* Sets `before[i]` to how many of the first i commands are marked, or run one that is. */
static void count_marks(const struct shell_script *script, bool *marks, size_t *before)
{
    for (size_t i = script->count; i-- > 0;)
        if (marks[i] && script->commands[i].parent != SHELL_NO_PARENT)
            marks[script->commands[i].parent] = true;
    for (size_t i = 0; i < script->count; i++)
        before[i + 1] = before[i] + marks[i];
}

/* The stages must appear in order, but other commands may come between them. */
static size_t find_pipeline(const struct command_pattern *pattern, struct shell_script *script)
{
    AUTO_FREE bool *marks = calloc(script->count + 1, sizeof *marks);
    AUTO_FREE size_t *before = calloc(script->count + 1, sizeof *before);
    if (!marks || !before)
        return 0;
    for (size_t stage = 0; stage < pattern->stage_count; stage++) {
        for (size_t i = 0; i < script->count; i++) {
            const struct shell_command *command = &script->commands[i];
            marks[i] = (!stage || before[command->piped_to] > before[command->piped_from]) &&
                       stage_matches_command(&pattern->stages[stage], script, i);
            if (marks[i] && stage + 1 == pattern->stage_count)
                return i;
        }
        count_marks(script, marks, before);
    }
    return SHELL_NO_PARENT;
}

static bool holds_text(const struct shell_script *script, const char *source, const char *wanted)
{
    if (source)
        return strstr(source, wanted);
    for (size_t i = 0; i < script->commands->count; i++)
        if (strstr(script->commands->words[i].text, wanted))
            return true;
    return false;
}

size_t pattern_find_in_script(const struct command_pattern *pattern, struct shell_script *script,
                              const char *text)
{
    if (pattern->stage_count == 1 || (!script->count && (pattern->stage_count || !text)))
        return SHELL_NO_PARENT;
    if (pattern->stage_count)
        return find_pipeline(pattern, script);
    return holds_text(script, text, pattern->rule.text) ? 0 : SHELL_NO_PARENT;
}

bool finding_refuse(struct command_finding *finding, const char *field, const char *reason,
                    const char *advice)
{
    finding->verdict =
        (struct verdict){.kind = KIND_COMMAND, .rule = field, .reason = reason, .advice = advice};
    return false;
}

bool finding_deny(struct command_finding *finding, const struct command_pattern *pattern,
                  enum verdict_grant grant)
{
    finding->verdict =
        verdict_of_rule(VERDICT_DENY, KIND_COMMAND, pattern->field, &pattern->rule, grant);
    return false;
}
