/* Prints picket(1), during the build: the template on standard input, with the tables of options
 * and subcommands in place of its lines @OPTIONS@ and @SUBCOMMANDS@. */
#include "base/text.h"
#include "cli/cli.h"
#include <stdio.h>
#include <string.h>

#define SUBCOMMAND(name) extern const struct subcommand cmd_##name;
#include "subcommands.inc"
#undef SUBCOMMAND

#define SUBCOMMAND(name) &cmd_##name,
const struct subcommand *const subcommands[] = {
#include "subcommands.inc"
    NULL,
};

/* A plain - would be typeset as a hyphen, which can't be pasted into a shell. */
static void add_text(struct buffer *out, const char *font, const char *text)
{
    buffer_printf(out, "\\f%s", font);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            buffer_add_text(out, *text == '-' ? "\\-" : "\\e");
        else if (*text == '|')
            buffer_add_text(out, "|\\:"); /* a long list of choices may break here */
        else if (*text != '`')
            buffer_add_char(out, *text);
    }
    buffer_add_text(out, "\\fR");
}

static void add_sentence(struct buffer *out, const char *text)
{
    buffer_add_char(out, '\n');
    add_text(out, "R", text);
    buffer_add_text(out, ".\n");
}

static void add_option(struct buffer *out, const struct option_spec *option)
{
    buffer_add_text(out, ".TP\n");
    if (option->letter)
        buffer_printf(out, "\\fB\\-%c\\fR%s", option->letter, option->name ? ", " : "");
    if (option->name) {
        add_text(out, "B", "--");
        add_text(out, "B", option->name);
    }
    if (option->value) {
        buffer_add_char(out, ' ');
        add_text(out, strchr(option->value, '|') ? "B" : "I", option->value);
    }
    add_sentence(out, option->help);
}

static void add_heading(struct buffer *out, const struct subcommand *subcommand)
{
    buffer_add_text(out, ".SS\n");
    add_text(out, "B", "picket ");
    add_text(out, "B", subcommand->name);
    if (subcommand->operands) {
        buffer_add_char(out, ' ');
        add_text(out, "I", subcommand->operands);
    }
    add_sentence(out, subcommand->summary);
}

/* Either the subcommands with a name, or the one without, which runs a command. */
static void add_subcommands(struct buffer *out, bool named)
{
    for (const struct subcommand *const *at = subcommands; *at; at++) {
        if (named != (*(*at)->name != '\0'))
            continue;
        if (named)
            add_heading(out, *at);
        for (size_t i = 0; i < (*at)->option_count; i++)
            add_option(out, &(*at)->options[i]);
    }
}

int main(void)
{
    AUTO_BUFFER struct buffer out = {0};
    char line[512];
    buffer_add_text(&out, ".TH PICKET 1 \"\" \"picket " PICKET_VERSION "\" \"User Commands\"\n");
    while (fgets(line, sizeof line, stdin)) {
        if (text_equal(line, "@OPTIONS@\n"))
            add_subcommands(&out, false);
        else if (text_equal(line, "@SUBCOMMANDS@\n"))
            add_subcommands(&out, true);
        else
            buffer_add_text(&out, line);
    }
    return ferror(stdin) ? cli_error("can't read the template") : cli_print(&out);
}
