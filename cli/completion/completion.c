#include "cli/completion/completion.h"

#include "base/text.h"
#include "policy/load/templates.h"
#include <string.h>

/* The part of `name` after the words of `prefix`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!length)
        return *name ? name : NULL;
    return text_starts(name, prefix) && name[length] == ' ' ? name + length + 1 : NULL;
}

static void find_next_words(const struct subcommand *const *table, const char *prefix,
                            struct strvec *words)
{
    for (; *table; table++) {
        char word[64];
        const char *rest = after((*table)->name, prefix);
        if (rest && text_format(word, sizeof word, "%.*s", (int)strcspn(rest, " "), rest) &&
            !strvec_has(words, word))
            strvec_add(words, word);
    }
}

static void visit_from(const struct subcommand *const *table, const char *name,
                       completion_visitor *visit, struct buffer *out)
{
    static const struct subcommand group = {0};
    AUTO_STRVEC struct strvec next = {0};
    AUTO_BUFFER struct buffer words = {0};
    struct completion_node node = {name, &group};
    for (size_t i = 0; table[i]; i++)
        if (text_equal(table[i]->name, name))
            node.subcommand = table[i];
    find_next_words(table, name, &next);
    for (size_t i = 0; i < next.count; i++)
        buffer_printf(&words, "%s%s", i ? " " : "", next.items[i]);
    out->failed |= next.failed || words.failed;
    node.words = buffer_text(&words);
    visit(&node, out);
    for (size_t i = 0; i < next.count; i++) {
        char longer[128];
        text_format(longer, sizeof longer, "%s%s%s", name, *name ? " " : "", next.items[i]);
        visit_from(table, longer, visit, out);
    }
}

void completion_each_node(const struct subcommand *const *table, completion_visitor *visit,
                          struct buffer *out)
{
    visit_from(table, "", visit, out);
}

void completion_add_choices(const char *choices, struct buffer *out)
{
    for (; choices && *choices; choices++)
        buffer_add_char(out, (char)(*choices == '|' ? ' ' : *choices));
}

bool completion_add_values(const struct option_spec *option, struct buffer *out)
{
    if (option->hint == HINT_TEMPLATE) {
        for (size_t i = 0; i < policy_template_count; i++)
            buffer_printf(out, "%s%s", i ? " " : "", policy_templates[i].name);
        return true;
    }
    bool fixed = option->value && strchr(option->value, '|');
    completion_add_choices(fixed ? option->value : NULL, out);
    return fixed;
}

const struct option_spec *completion_option(const struct subcommand *subcommand, size_t index)
{
    static const struct option_spec help = {"help", 'h', OPTION_FLAG, .help = "Print the help"};
    return index < subcommand->option_count ? &subcommand->options[index] : &help;
}
