/* Works in bash 3.2, and without the bash-completion package. */
#include "cli/completion/completion.h"

static void add_spellings(const struct option_spec *option, const char *separator,
                          struct buffer *out)
{
    if (option->letter)
        buffer_printf(out, "-%c%s", option->letter, option->name ? separator : "");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
}

static const char *action(enum option_hint hint)
{
    return hint == HINT_FILE       ? "file"
           : hint == HINT_COMMAND  ? "command"
           : hint == HINT_TEMPLATE ? "list"
                                   : "";
}

static void add_node(const struct completion_node *node, struct buffer *out)
{
    const struct subcommand *subcommand = node->subcommand;
    buffer_printf(out, "    '%s')\n        next='%s' kind=%s choices='", node->name, node->words,
                  action(subcommand->hint));
    completion_add_choices(subcommand->choices, out);
    buffer_add_text(out, "'\n        flags='");
    for (size_t i = 0; i <= subcommand->option_count; i++) {
        buffer_add_text(out, i ? " " : "");
        add_spellings(completion_option(subcommand, i), " ", out);
    }
    buffer_add_text(out, "'\n        case ${2-} in\n");
    for (size_t i = 0; i < subcommand->option_count; i++) {
        const struct option_spec *option = &subcommand->options[i];
        if (option->type == OPTION_FLAG)
            continue;
        buffer_add_text(out, "        ");
        add_spellings(option, " | ", out);
        buffer_printf(out, ") valued=1 value_kind=%s values='", action(option->hint));
        completion_add_values(option, out);
        buffer_add_text(out, "' ;;\n");
    }
    buffer_add_text(out, "        esac ;;\n");
}

static const char driver[] =
    "_picket_offer() {\n"
    "    local word\n"
    "    if [[ $2 == list ]]; then\n"
    "        local last=${current##*,}\n"
    "        while IFS= read -r word; do COMPREPLY+=(\"${current%\"$last\"}$word\"); done < <(\n"
    "            compgen -W \"$1\" -- \"$last\"\n"
    "        )\n"
    "        return\n"
    "    fi\n"
    "    [[ $2 != file ]] || compopt -o filenames 2>/dev/null\n"
    "    while IFS= read -r word; do COMPREPLY+=(\"$word\"); done < <(\n"
    "        compgen -W \"$1\" -- \"$current\"\n"
    "        [[ -z $2 ]] || compgen -A \"$2\" -- \"$current\"\n"
    "    )\n"
    "}\n\n"
    "_picket() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} name='' operands=0 ended='' i=1 word\n"
    "    local next kind choices flags valued values value_kind\n"
    "    COMPREPLY=()\n"
    "    [[ $current != = ]] || current=''\n"
    "    for (( ; i < COMP_CWORD; i++)); do\n"
    "        _picket_table \"$name\"\n"
    "        [[ \" $next \" == *\" ${COMP_WORDS[i]} \"* ]] || break\n"
    "        name=${name:+$name }${COMP_WORDS[i]}\n"
    "    done\n"
    "    local first=$i\n"
    "    for (( ; i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        _picket_table \"$name\" \"$word\"\n"
    "        if [[ -n $valued && -z $ended ]]; then\n"
    "            [[ ${COMP_WORDS[i + 1]} != = ]] || i=$((i + 1))\n"
    "            ((++i < COMP_CWORD)) || { _picket_offer \"$values\" \"$value_kind\"; return; }\n"
    "            # bash splits a word at each colon.\n"
    "            while [[ ${COMP_WORDS[i + 1]} == : ]]; do i=$((i + 2)); done\n"
    "            ((i < COMP_CWORD)) || return 0\n"
    "        elif [[ $word == -- && -z $ended ]]; then\n"
    "            ended=1\n"
    "        elif [[ $word != -* || -n $ended ]]; then\n"
    "            operands=$((operands + 1))\n"
    "            [[ $kind != command ]] || break\n"
    "        fi\n"
    "    done\n"
    "    _picket_table \"$name\"\n"
    "    ((first == COMP_CWORD)) || next=''\n"
    "    if [[ $kind == command ]] && ((operands)); then\n"
    "        if declare -F _command_offset >/dev/null; then _command_offset \"$i\"; else "
    "_picket_offer '' file; fi\n"
    "    elif [[ $current == -* && -z $ended ]]; then\n"
    "        _picket_offer \"$flags $next\" ''\n"
    "    elif [[ -n $choices ]] && ((!operands)); then\n"
    "        _picket_offer \"$choices $next\" ''\n"
    "    else\n"
    "        [[ -n $current || -z $next ]] || kind=''\n"
    "        _picket_offer \"$next\" \"$kind\"\n"
    "    fi\n"
    "}\n\n";

void completion_bash(const char *program, const struct subcommand *const *table, struct buffer *out)
{
    buffer_printf(out,
                  "# bash completion for %s\n\n_picket_table() {\n    valued=''\n    case $1 in\n",
                  program);
    completion_each_node(table, add_node, out);
    buffer_printf(out, "    esac\n}\n\n%scomplete -F _picket %s\n", driver, program);
}
