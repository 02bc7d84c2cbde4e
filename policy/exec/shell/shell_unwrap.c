/* Follows each command of a script to those that it would run. */
#include "policy/exec/shell/shell_reader.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

static unsigned depth_of(const struct shell_script *script, size_t index)
{
    unsigned depth = 0;
    for (; index != SHELL_NO_PARENT; index = script->commands[index].parent)
        depth++;
    return depth;
}

/* Returns a copy of the command at `index`, with only its words from `first` up to `end`. */
static struct shell_command inner_command(const struct shell_script *script, size_t index,
                                          size_t first, size_t end)
{
    struct shell_command inner = script->commands[index];
    inner.words += first;
    inner.count = end - first;
    inner.parent = index;
    inner.parent_words = first;
    return inner;
}

/* Adds the command, with every word that contains `placeholder` marked as unknown. If `placeholder`
 * is NULL, appends one unknown word instead. */
static void add_with_unknown_words(struct shell_script *script, struct shell_command *command,
                                   const char *placeholder)
{
    struct shell_word *words = NULL;
    if (shell_spend(script, command->count))
        words = arena_alloc(&script->arena, command->count + 1, sizeof *words);
    if (!words) {
        script->traits |= SHELL_TOO_LARGE;
        return;
    }
    for (size_t i = 0; i < command->count; i++) {
        words[i] = command->words[i];
        words[i].unknown |=
            placeholder && (i || *placeholder) && strstr(words[i].text, placeholder);
    }
    if (!placeholder)
        words[command->count++] = (struct shell_word){"$@", true};
    command->words = words;
    shell_add_command(script, command);
}

static bool ends_action(const struct shell_word *word)
{
    return text_equal(word->text, ";") ||
           (text_equal(word->text, "+") && text_equal(word[-1].text, "{}"));
}

static void unwrap_find(struct shell_script *script, size_t index)
{
    const struct shell_command find = script->commands[index];
    for (size_t i = 1; i < find.count; i++) {
        const char *text = find.words[i].text;
        if (!word_listed("-exec -execdir -ok -okdir", text))
            continue;
        size_t first = ++i;
        while (i < find.count && !ends_action(&find.words[i]))
            i++;
        struct shell_command inner = inner_command(script, index, first, i);
        if (inner.count)
            add_with_unknown_words(script, &inner, "{}");
    }
}

static void read_string(struct shell_script *script, size_t index, size_t first, const char *text)
{
    struct shell_command model = inner_command(script, index, first, first);
    shell_read_text(script, text, &model, depth_of(script, index));
}

static void read_joined(struct shell_script *script, size_t index, const struct run_target *target)
{
    const struct shell_command *outer = &script->commands[index];
    AUTO_BUFFER struct buffer text = {0};
    if (target->text)
        buffer_printf(&text, "env %s", target->text);
    for (size_t i = target->first; i < outer->count; i++) {
        buffer_add_char(&text, ' ');
        buffer_add_text(&text, outer->words[i].text);
        if (outer->words[i].unknown)
            script->traits |= SHELL_READS_COMMANDS;
    }
    if (target->text)
        script->traits |= SHELL_OBSCURE; /* `env -S` splits by rules of its own */
    read_string(script, index, target->first, shell_keep(script, &text));
}

static void note_wrapper_words(struct shell_script *script, const struct shell_command *outer,
                               const struct run_target *target)
{
    bool names_code = target->kind == RUNS_STRING || target->kind == RUNS_FILE;
    for (size_t i = 1; i < target->first + names_code && i < outer->count; i++) {
        const struct shell_word *word = &outer->words[i];
        if (word->unknown)
            script->traits |= SHELL_READS_COMMANDS;
        if (target->flags & WRAPPER_ASSIGNS && word->text[0] != '-' && strchr(word->text, '='))
            shell_note_assignment(script, word->text);
    }
}

static void add_wrapped(struct shell_script *script, size_t index, const struct run_target *target)
{
    size_t end = script->commands[index].count;
    struct shell_command inner = inner_command(script, index, target->first, end);
    if (target->flags & WRAPPER_ADDS_WORDS)
        add_with_unknown_words(script, &inner, target->replaces ? "" : NULL);
    else
        shell_add_command(script, &inner);
}

static void unwrap_command(struct shell_script *script, size_t index)
{
    const struct shell_command outer = script->commands[index];
    const char *name = path_base(outer.words[0].text);
    struct run_target target = wrapper_target(name, outer.words, outer.count);
    note_wrapper_words(script, &outer, &target);
    if (text_equal(name, "find"))
        unwrap_find(script, index);
    else if (target.kind == RUNS_WORDS)
        add_wrapped(script, index, &target);
    else if (target.kind == RUNS_JOINED)
        read_joined(script, index, &target);
    else if (target.kind == RUNS_STRING)
        read_string(script, index, target.first, target.text);
    else if (target.kind == RUNS_INPUT && target.flags & WRAPPER_SHELL && outer.input)
        read_string(script, index, outer.count, outer.input);
    if (target.kind == RUNS_INPUT)
        script->traits |= SHELL_READS_COMMANDS;
}

void shell_script_unwrap(struct shell_script *script)
{
    for (size_t i = 0; i < script->count && !(script->traits & SHELL_TOO_LARGE); i++) {
        if (depth_of(script, i) > SHELL_MAX_DEPTH)
            script->traits |= SHELL_TOO_LARGE;
        else
            unwrap_command(script, i);
    }
}
