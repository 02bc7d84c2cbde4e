#include "cli/completion/completion.h"

#include <string.h>

/* Escapes text for a specification of _arguments that stands in single quotes. */
static void add_quoted(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_printf(out, strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
    }
}

static void add_description(const struct option_spec *option, struct buffer *out)
{
    AUTO_BUFFER struct buffer values = {0};
    buffer_add_char(out, '[');
    add_quoted(option->help, out);
    buffer_add_char(out, ']');
    if (option->type != OPTION_FLAG) {
        buffer_add_char(out, ':');
        add_quoted(option->value, out);
        if (completion_add_values(option, &values))
            buffer_printf(
                out, option->hint == HINT_TEMPLATE ? ":{compset -P \"*,\"; compadd %s}" : ":(%s)",
                buffer_text(&values));
        else
            buffer_add_text(out, option->hint == HINT_FILE ? ":_files" : ": ");
    }
    buffer_add_char(out, '\'');
}

static void add_option(const struct option_spec *option, struct buffer *out)
{
    const char *repeats = option->type == OPTION_LIST ? "*" : "";
    bool valued = option->type != OPTION_FLAG;
    if (option->letter) {
        buffer_printf(out, " \\\n            '%s-%c%s", repeats, option->letter, valued ? "+" : "");
        add_description(option, out);
    }
    if (option->name) {
        buffer_printf(out, " \\\n            '%s--%s%s", repeats, option->name, valued ? "=" : "");
        add_description(option, out);
    }
}

static void add_node(const struct completion_node *node, struct buffer *out)
{
    const struct subcommand *subcommand = node->subcommand;
    bool runs = subcommand->hint == HINT_COMMAND;
    buffer_printf(out, "    '%s')\n", node->name);
    if (*node->words)
        buffer_printf(out, "        _picket_words '%s' %s && return\n", node->name, node->words);
    buffer_printf(out, "        _arguments -s -S%s :", runs ? " -A '-*'" : "");
    for (size_t i = 0; i <= subcommand->option_count; i++)
        add_option(completion_option(subcommand, i), out);
    if (subcommand->choices) {
        buffer_add_text(out, " \\\n            '1:argument:(");
        completion_add_choices(subcommand->choices, out);
        buffer_add_text(out, ")'");
    }
    if (runs || subcommand->hint == HINT_FILE)
        buffer_printf(out, " \\\n            '%s'", runs ? "*::command:_normal" : "*:file:_files");
    buffer_add_text(out, " ;;\n");
}

static const char driver[] =
    "# Offers the next words of a subcommand's name, or goes on past one that has been typed.\n"
    "_picket_words() {\n"
    "    local name=$1\n"
    "    shift\n"
    "    if ((CURRENT == 2)); then\n"
    "        compadd -- \"$@\"\n"
    "        [[ -z $PREFIX ]]\n"
    "    elif ((${argv[(Ie)$words[2]]})); then\n"
    "        shift words\n"
    "        ((CURRENT--))\n"
    "        _picket_table \"${name:+$name }$words[1]\"\n"
    "        return 0\n"
    "    else\n"
    "        return 1\n"
    "    fi\n"
    "}\n\n"
    "_picket() {\n"
    "    local before=$compstate[nmatches]\n"
    "    _picket_table ''\n"
    "    ((compstate[nmatches] > before))\n"
    "}\n\n";

void completion_zsh(const char *program, const struct subcommand *const *table, struct buffer *out)
{
    buffer_printf(out, "#compdef %s\n\n_picket_table() {\n    case $1 in\n", program);
    completion_each_node(table, add_node, out);
    buffer_printf(out,
                  "    esac\n}\n\n%scompdef _picket %s\n"
                  "[[ $zsh_eval_context[-1] != loadautofunc ]] || _picket \"$@\"\n",
                  driver, program);
}
