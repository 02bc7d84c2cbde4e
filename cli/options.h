/* Parses a command line by a subcommand's table of options. */
#pragma once

#include "cli/cli.h"

/* Owns `values` and `operands`, whose strings are those of the command line. */
struct parsed_options {
    void *values;
    char **operands; /* NULL-terminated */
    size_t operand_count;
    bool help;
    const char *dropped_template; /* NULL, or the value of a --template that a later one replaced */
};

/* `words` is NULL-terminated and starts after the subcommand's name. Free the result even if this
 * fails. */
bool options_parse(const struct subcommand *subcommand, char *const *words,
                   struct parsed_options *parsed, struct error *error) MUST_USE;
/* Whether the subcommand has --quiet, and it was given. */
bool options_quiet(const struct subcommand *subcommand, const struct parsed_options *parsed);
void options_free(const struct subcommand *subcommand, struct parsed_options *parsed);
