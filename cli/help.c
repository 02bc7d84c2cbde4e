#include "cli/help.h"

#include "base/text.h"
#include <string.h>

#define HELP_COLUMN 32
#define HELP_WIDTH 100

/* Finishes a row whose left side began at `start`, wrapping the text at spaces. */
static void end_row(struct buffer *out, size_t start, const char *text)
{
    size_t column = out->size - start;
    if (column + 2 > HELP_COLUMN) {
        buffer_add_char(out, '\n');
        column = 0;
    }
    do {
        size_t length = strlen(text);
        if (length > HELP_WIDTH - HELP_COLUMN)
            for (length = HELP_WIDTH - HELP_COLUMN; length > 1 && text[length] != ' ';)
                length--;
        buffer_printf(out, "%*s%.*s\n", (int)(HELP_COLUMN - column), "", (int)length, text);
        text += length + strspn(text + length, " ");
        column = 0;
    } while (*text);
}

static void describe_option(const struct option_spec *option, struct buffer *out)
{
    size_t start = out->size;
    if (option->letter)
        buffer_printf(out, "  -%c%s", option->letter, option->name ? ", " : "");
    else
        buffer_add_text(out, "      ");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
    if (option->value)
        buffer_printf(out, " %s", option->value);
    end_row(out, start, option->help);
}

void help_describe(const char *program, const struct subcommand *subcommand, struct buffer *out)
{
    static const struct option_spec help = {"help", 'h', .help = "Print this help"};
    buffer_printf(out, "%s\n\nUsage: ", subcommand->summary);
    text_add_printable(out, program);
    buffer_printf(out, "%s%s [flags]", *subcommand->name ? " " : "", subcommand->name);
    if (subcommand->operands)
        buffer_printf(out, " %s", subcommand->operands);
    buffer_add_text(out, "\n\nFlags:\n");
    for (size_t i = 0; i < subcommand->option_count; i++)
        describe_option(&subcommand->options[i], out);
    describe_option(&help, out);
}

void help_list(const struct subcommand *const *table, const char *prefix, struct buffer *out)
{
    buffer_add_text(out, "Subcommands (each takes --help):\n");
    for (; *table; table++) {
        if (!*(*table)->name || !text_starts((*table)->name, prefix))
            continue;
        size_t start = out->size;
        buffer_printf(out, "  %s", (*table)->name);
        end_row(out, start, (*table)->summary);
    }
}
