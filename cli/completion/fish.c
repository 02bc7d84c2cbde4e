#include "cli/completion/completion.h"

static void add_quoted(const char *text, struct buffer *out)
{
    buffer_add_char(out, '\'');
    for (; *text; text++)
        buffer_printf(out, *text == '\'' || *text == '\\' ? "\\%c" : "%c", *text);
    buffer_add_char(out, '\'');
}

/* For __picket_read: the next words, the options that take a value, and whether a command follows.
 */
static void add_table_row(const struct completion_node *node, struct buffer *out)
{
    buffer_printf(out, "        case '%s'\n            printf '%%s\\n' %s", node->name,
                  node->subcommand->hint == HINT_COMMAND ? "runs" : "ends");
    if (*node->words)
        buffer_printf(out, " next:(string split ' ' -- '%s')", node->words);
    for (size_t i = 0; i < node->subcommand->option_count; i++) {
        const struct option_spec *option = &node->subcommand->options[i];
        if (option->type != OPTION_FLAG && option->letter)
            buffer_printf(out, " valued:-%c", option->letter);
        if (option->type != OPTION_FLAG && option->name)
            buffer_printf(out, " valued:--%s", option->name);
    }
    buffer_add_char(out, '\n');
}

static void start_rule(const struct completion_node *node, const char *state, struct buffer *out)
{
    buffer_printf(out, "complete -c $program -n \"__picket_at '%s' %s\"", node->name, state);
}

static void add_option(const struct completion_node *node, const struct option_spec *option,
                       struct buffer *out)
{
    start_rule(node, "flags", out);
    if (option->letter)
        buffer_printf(out, " -s %c", option->letter);
    if (option->name)
        buffer_printf(out, " -l %s", option->name);
    if (option->type != OPTION_FLAG) {
        buffer_add_text(out, option->hint == HINT_FILE ? " -r -F -a '" : " -x -a '");
        /* What has been typed up to the last comma goes before each name. */
        if (option->hint == HINT_TEMPLATE)
            buffer_add_text(out, "(string replace -r -- \"^(--template=|-t)?(.*,)?.*\" \"\\$2\" "
                                 "\"$(commandline -ct)\")(printf \"%s\\n\" ");
        completion_add_values(option, out);
        if (option->hint == HINT_TEMPLATE)
            buffer_add_char(out, ')');
        buffer_add_char(out, '\'');
    }
    buffer_add_text(out, " -d ");
    add_quoted(option->help, out);
    buffer_add_char(out, '\n');
}

static void add_rules(const struct completion_node *node, struct buffer *out)
{
    const struct subcommand *subcommand = node->subcommand;
    for (size_t i = 0; i <= subcommand->option_count; i++)
        add_option(node, completion_option(subcommand, i), out);
    if (*node->words) {
        start_rule(node, "start", out);
        buffer_printf(out, " -a '%s'\n", node->words);
    }
    if (subcommand->choices) {
        start_rule(node, "first", out);
        buffer_add_text(out, " -a '");
        completion_add_choices(subcommand->choices, out);
        buffer_add_text(out, "'\n");
    }
    if (subcommand->hint == HINT_FILE) {
        start_rule(node, subcommand->choices ? "later" : "flags", out);
        buffer_add_text(out, " -F\n");
    } else if (subcommand->hint == HINT_COMMAND) {
        start_rule(node, "command", out);
        buffer_add_text(out, " -a '(__picket_command)'\n");
    }
}

static const char driver[] =
    "# Prints the subcommand, the number of words after it, and its operands so far.\n"
    "function __picket_read\n"
    "    set -l words (commandline -opc)[2..]\n"
    "    set -l name ''\n"
    "    while set -q words[1]; and contains -- next:$words[1] (__picket_table $name)\n"
    "        set name (string trim -- \"$name $words[1]\")\n"
    "        set -e words[1]\n"
    "    end\n"
    "    printf '%s\\n' $name (count $words)\n"
    "    set -l table (__picket_table $name)\n"
    "    while set -q words[1]\n"
    "        if contains -- valued:$words[1] $table\n"
    "            set -e words[1]\n"
    "        else if test $words[1] = --\n"
    "            set -e words[1]\n"
    "            break\n"
    "        else if not string match -q -- '-*' $words[1]\n"
    "            contains runs $table; and break\n"
    "            echo $words[1]\n"
    "        end\n"
    "        set -e words[1]\n"
    "    end\n"
    "    string join -- \\n $words\n"
    "end\n\n"
    "function __picket_at -a name state\n"
    "    set -l read (__picket_read)\n"
    "    test \"$read[1]\" = $name; or return\n"
    "    switch $state\n"
    "        case start\n"
    "            test $read[2] = 0\n"
    "        case first\n"
    "            not set -q read[3]\n"
    "        case later\n"
    "            set -q read[3]\n"
    "        case flags\n"
    "            not set -q read[3]; or not contains runs (__picket_table $name)\n"
    "        case command\n"
    "            test \"$read[2]$name\"(commandline -ct | string collect -a) != 0\n"
    "    end\n"
    "end\n\n"
    "function __picket_command\n"
    "    set -l line (string escape -- (__picket_read)[3..]) (commandline -ct)\n"
    "    complete --do-complete=\"$line\"\n"
    "end\n\n";

void completion_fish(const char *program, const struct subcommand *const *table, struct buffer *out)
{
    buffer_printf(out,
                  "# fish completion for %s\n\nfunction __picket_table -a name\n    switch $name\n",
                  program);
    completion_each_node(table, add_table_row, out);
    buffer_printf(
        out,
        "    end\nend\n\n%sset -l program %s\ncomplete -c $program -e\ncomplete -c $program -f\n",
        driver, program);
    completion_each_node(table, add_rules, out);
}
