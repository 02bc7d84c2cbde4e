#include "cli/options.h"

#include "base/text.h"
#include <string.h>

struct parser {
    const struct subcommand *subcommand;
    struct parsed_options *parsed;
    char *const *next;
    struct error *error;
};

static const struct option_spec *find_option(const struct subcommand *subcommand, char letter,
                                             const char *name, size_t length)
{
    for (size_t i = 0; i < subcommand->option_count; i++) {
        const struct option_spec *option = &subcommand->options[i];
        if (letter ? option->letter == letter
                   : option->name && strlen(option->name) == length &&
                         memcmp(option->name, name, length) == 0)
            return option;
    }
    return NULL;
}

static bool is_accepted(const char *choices, const char *value)
{
    if (!choices || !strchr(choices, '|'))
        return true;
    for (const char *at = choices;; at++) {
        size_t length = strcspn(at, "|");
        if (length == strlen(value) && memcmp(at, value, length) == 0)
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

/* `value` is what followed the flag in the same word, or NULL. */
static bool set_option(struct parser *parser, const struct option_spec *option,
                       const char *spelling, const char *value)
{
    void *member = (char *)parser->parsed->values + option->offset;
    if (option->type == OPTION_FLAG) {
        if (value && !is_accepted("true|false", value))
            return fail(parser->error, "%s takes no value", spelling);
        *(bool *)member = !text_equal(value, "false");
        return true;
    }
    if (!value && !*parser->next)
        return fail(parser->error, "%s needs a value: %s", spelling, option->value);
    if (!value)
        value = *parser->next++;
    if (!is_accepted(option->value, value))
        return fail(parser->error, "%s takes %s, not \"%s\"", spelling, option->value, value);
    if (option->type == OPTION_TEXT) {
        if (option->hint == HINT_TEMPLATE && *(const char **)member)
            parser->parsed->dropped_template = *(const char **)member;
        *(const char **)member = value;
        return true;
    }
    struct strvec *list = member;
    strvec_add(list, value);
    return !list->failed || fail_memory(parser->error);
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const struct option_spec *option = find_option(parser->subcommand, 0, word + 2, length - 2);
    char spelling[64];
    text_format(spelling, sizeof spelling, "%.*s", (int)(length < 63 ? length : 63), word);
    if (option)
        return set_option(parser, option, spelling, word[length] ? word + length + 1 : NULL);
    if (!text_equal(word, "--help"))
        return fail(parser->error, "unknown flag: %s", spelling);
    parser->parsed->help = true;
    return true;
}

/* Letters may be run together, and the last may have its value attached: -mt code, -p3000. */
static bool parse_letters(struct parser *parser, const char *word)
{
    for (const char *at = word + 1; *at; at++) {
        const struct option_spec *option = find_option(parser->subcommand, *at, NULL, 0);
        const char spelling[] = {'-', *at, '\0'};
        if (!option && *at != 'h')
            return fail(parser->error, "unknown flag: %s", spelling);
        if (!option)
            parser->parsed->help = true;
        else if (at[1] == '=')
            return set_option(parser, option, spelling, at + 2);
        else if (option->type != OPTION_FLAG)
            return set_option(parser, option, spelling, at[1] ? at + 1 : NULL);
        else if (!set_option(parser, option, spelling, NULL))
            return false;
    }
    return true;
}

bool options_parse(const struct subcommand *subcommand, char *const *words,
                   struct parsed_options *parsed, struct error *error)
{
    size_t count = 0;
    while (words[count])
        count++;
    *parsed = (struct parsed_options){
        .values = calloc(1, subcommand->options_size + 1),
        .operands = calloc(count + 1, sizeof *parsed->operands),
    };
    if (!parsed->values || !parsed->operands)
        return fail_memory(error);
    struct parser parser = {subcommand, parsed, words, error};
    for (bool flags = true; *parser.next;) {
        char *word = *parser.next++;
        if (!flags || word[0] != '-' || !word[1]) {
            parsed->operands[parsed->operand_count++] = word;
            flags = flags && subcommand->hint != HINT_COMMAND;
        } else if (text_equal(word, "--")) {
            flags = false;
        } else if (!(word[1] == '-' ? parse_long(&parser, word) : parse_letters(&parser, word))) {
            return false;
        }
    }
    if (parsed->operand_count && !subcommand->operands)
        return fail(error, "unexpected argument \"%s\"", parsed->operands[0]);
    return true;
}

bool options_quiet(const struct subcommand *subcommand, const struct parsed_options *parsed)
{
    const struct option_spec *quiet = find_option(subcommand, 0, "quiet", strlen("quiet"));
    return quiet && *(const bool *)((const char *)parsed->values + quiet->offset);
}

void options_free(const struct subcommand *subcommand, struct parsed_options *parsed)
{
    for (size_t i = 0; parsed->values && i < subcommand->option_count; i++)
        if (subcommand->options[i].type == OPTION_LIST)
            strvec_free((void *)((char *)parsed->values + subcommand->options[i].offset));
    free(parsed->values);
    free(parsed->operands);
    *parsed = (struct parsed_options){0};
}
