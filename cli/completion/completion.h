/* Generates completion scripts from the tables of subcommands and options.
 *
 * Each script first finds the subcommand among the words typed so far, and then runs that
 * subcommand's section. `program` must hold only characters that need no quoting in any shell. */
#pragma once

#include "cli/cli.h"

void completion_bash(const char *program, const struct subcommand *const *table,
                     struct buffer *out);
void completion_zsh(const char *program, const struct subcommand *const *table, struct buffer *out);
void completion_fish(const char *program, const struct subcommand *const *table,
                     struct buffer *out);

/* A node in the tree of subcommands: a subcommand, or a group of them such as "config". */
struct completion_node {
    const char *name;                    /* "", "config" or "config show" */
    const struct subcommand *subcommand; /* never NULL; a group's has no options */
    const char *words;                   /* the next words of longer names, with spaces between */
};

typedef void completion_visitor(const struct completion_node *node, struct buffer *out);
/* Visits every node, parents before their children. */
void completion_each_node(const struct subcommand *const *table, completion_visitor *visit,
                          struct buffer *out);
/* Adds the words of "a|b" as "a b". Accepts NULL. */
void completion_add_choices(const char *choices, struct buffer *out);
/* Adds the fixed values that an option accepts, separated by spaces. Returns false if it has
 * none. */
bool completion_add_values(const struct option_spec *option, struct buffer *out);
/* The option at `index`, or --help just past the last. */
const struct option_spec *completion_option(const struct subcommand *subcommand, size_t index);
