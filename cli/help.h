/* The text of --help, from the tables of subcommands and options. */
#pragma once

#include "cli/cli.h"

void help_describe(const char *program, const struct subcommand *subcommand, struct buffer *out);
/* Lists the subcommands of a NULL-terminated table whose names start with `prefix`. */
void help_list(const struct subcommand *const *table, const char *prefix, struct buffer *out);
