#include "policy/exec/shell/shell_reader.h"

#include "base/text.h"
#include <string.h>

char shell_peek(struct shell_reader *reader)
{
    if (reader->script->traits & SHELL_TOO_LARGE)
        return '\0';
    while (reader->at[0] == '\\' && reader->at[1] == '\n')
        reader->at += 2;
    return *reader->at;
}

bool shell_accept(struct shell_reader *reader, const char *text)
{
    const char *start = reader->at;
    for (; *text; text++, reader->at++) {
        if (shell_peek(reader) != *text) {
            reader->at = start;
            return false;
        }
    }
    return true;
}

bool shell_sees(struct shell_reader *reader, const char *text)
{
    const char *start = reader->at;
    bool seen = shell_accept(reader, text);
    reader->at = start;
    return seen;
}

void shell_skip_blanks(struct shell_reader *reader)
{
    while (shell_peek(reader) == ' ' || shell_peek(reader) == '\t')
        reader->at++;
    if (shell_peek(reader) == '#')
        reader->at += strcspn(reader->at, "\n");
}

void shell_skip_lines(struct shell_reader *reader)
{
    for (shell_skip_blanks(reader); shell_accept(reader, "\n"); shell_skip_blanks(reader))
        shell_read_documents(reader);
}

void shell_note(struct shell_reader *reader, enum shell_trait trait)
{
    reader->script->traits |= trait;
}

bool shell_descend(struct shell_reader *reader)
{
    if (reader->depth >= SHELL_MAX_DEPTH) {
        shell_note(reader, SHELL_TOO_LARGE);
        return false;
    }
    reader->depth++;
    return true;
}

bool shell_spend(struct shell_script *script, size_t size)
{
    if (size > SHELL_MAX_BYTES - script->bytes)
        script->traits |= SHELL_TOO_LARGE;
    else
        script->bytes += size;
    return !(script->traits & SHELL_TOO_LARGE);
}

const char *shell_keep(struct shell_script *script, const struct buffer *text)
{
    const char *copy = text->failed ? NULL : arena_text(&script->arena, buffer_text(text));
    if (!copy)
        script->traits |= SHELL_TOO_LARGE;
    return copy ? copy : "";
}

void shell_add_command(struct shell_script *script, const struct shell_command *command)
{
    struct shell_command *commands = NULL;
    if (script->count < SHELL_MAX_COMMANDS)
        commands = arena_grow(&script->arena, script->commands, script->count, sizeof *commands);
    if (!commands) {
        script->traits |= SHELL_TOO_LARGE;
        return;
    }
    commands[script->count++] = *command;
    script->commands = commands;
}

/* Locale and terminal variables are harmless, unless a slash makes the value a file to load. */
void shell_note_assignment(struct shell_script *script, const char *assignment)
{
    static const char *const harmless[] = {
        "LANG=", "LANGUAGE=", "LC_ALL=",  "LC_COLLATE=", "LC_CTYPE=", "LC_MESSAGES=",
        "TERM=", "LC_TIME=",  "COLUMNS=", "LINES=",      "NO_COLOR=", "LC_NUMERIC=",
    };
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (text_starts(assignment, harmless[i]) && !strpbrk(assignment, "/$"))
            return;
    if (!text_starts(assignment, "TZ="))
        script->traits |= SHELL_ASSIGNS;
}

void shell_script_free(struct shell_script *script)
{
    arena_free(&script->arena);
    *script = (struct shell_script){0};
}

void shell_script_read(struct shell_script *script, const char *text)
{
    shell_read_text(script, text, &(struct shell_command){.parent = SHELL_NO_PARENT}, 0);
}

void shell_script_add_words(struct shell_script *script, const char *const *arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    if (!count)
        return;
    struct shell_word *words = arena_alloc(&script->arena, count, sizeof *words);
    if (!words) {
        script->traits |= SHELL_TOO_LARGE;
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i].text = arguments[i];
    shell_add_command(
        script, &(struct shell_command){.words = words, .count = count, .parent = SHELL_NO_PARENT});
}
