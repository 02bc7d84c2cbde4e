/* Completion scripts, from the tables of subcommands and options.
 *
 * Each script finds the subcommand among the words typed so far, and then holds a part for each.
 * `program` has only characters that need no quoting in any shell. */
#pragma once

#include "cli/cli.h"

void completion_bash(const char *program, const struct subcommand *const *table,
                     struct buffer *out);
void completion_zsh(const char *program, const struct subcommand *const *table, struct buffer *out);
void completion_fish(const char *program, const struct subcommand *const *table,
                     struct buffer *out);

/* What may be typed after a subcommand's name, or after its first word alone. */
struct completion_node {
    const char *name;                    /* "", "config" or "config show" */
    const struct subcommand *subcommand; /* never NULL; one with no options for a mere group */
    const char *words;                   /* the next words of longer names, with spaces between */
};

typedef void completion_visitor(const struct completion_node *node, struct buffer *out);
/* Shorter names come before those that extend them. */
void completion_each_node(const struct subcommand *const *table, completion_visitor *visit,
                          struct buffer *out);
/* Adds words joined by | with spaces between. Takes NULL. */
void completion_add_choices(const char *choices, struct buffer *out);
/* Likewise the fixed words that an option's value may be. False if there are none. */
bool completion_add_values(const struct option_spec *option, struct buffer *out);
/* The option at `index`, or --help just past the last. */
const struct option_spec *completion_option(const struct subcommand *subcommand, size_t index);
