/* Subcommands and their options, as tables that drive parsing, help and completion. The Makefile
 * collects every `const struct subcommand cmd_NAME` that a file in cli/cmd defines. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"
#include <stddef.h>

enum option_type {
    OPTION_FLAG, /* sets a bool */
    OPTION_TEXT, /* sets a const char * */
    OPTION_LIST, /* adds to a struct strvec, which the parser frees afterwards */
};

/* What completion offers for a value or an operand. */
enum option_hint {
    HINT_NONE,
    HINT_FILE,
    HINT_TEMPLATE,
    HINT_COMMAND
};

struct option_spec {
    const char *name; /* without the dashes; NULL if there is only a letter */
    char letter;
    enum option_type type;
    size_t offset;     /* in the subcommand's options */
    const char *value; /* "FILE"; words joined by | are the only values accepted */
    enum option_hint hint;
    const char *help;
};

struct invocation {
    const char *program; /* the name that picket was called by */
    const struct subcommand *subcommand;
    const void *options; /* zeroed, then filled in */
    char *const *operands;
    size_t operand_count;
};

struct subcommand {
    const char *name;      /* "config show"; "--claude-pre-tool-use"; "" runs a command */
    const char *operands;  /* for the usage line; NULL if it takes none */
    const char *choices;   /* NULL, or words joined by | that completion offers first */
    enum option_hint hint; /* with HINT_COMMAND, flags end at the first operand */
    const char *summary;
    const struct option_spec *options;
    size_t option_count;
    size_t options_size;
    int usage_status; /* the exit status for a wrong command line; 0 means 1 */
    int (*run)(const struct invocation *invocation);
};

/* Sets the members of a subcommand that describe its options, from the table and the struct. */
#define SUBCOMMAND_OPTIONS(table, type)                                                            \
    .options = (table), .option_count = COUNT_OF(table), .options_size = sizeof(type)

/* NULL-terminated. */
extern const struct subcommand *const subcommands[];

/* The flags that choose a policy: POLICY_OPTIONS(struct my_options, member) gives their rows. */
struct policy_choice {
    const char *settings, *template_name;
};

// clang-format off
#define POLICY_OPTIONS(type, member)                                                               \
    {"settings", 's', OPTION_TEXT, offsetof(type, member) + offsetof(struct policy_choice, settings), \
     "FILE", HINT_FILE, "Use this policy file instead of looking for one"},                        \
    {"template", 't', OPTION_TEXT, offsetof(type, member) + offsetof(struct policy_choice, template_name), \
     "NAME", HINT_TEMPLATE, "Use this built-in policy, or several as a,b; a --settings file goes on top"}
#define TRUSTED_ONLY_OPTION(offset)                                                                \
    {"trusted-only", 0, OPTION_FLAG, offset,                                                       \
     .help = "Take only the restrictions of an untrusted project policy"}
// clang-format on

/* A sink that prints warnings to standard error, or with `quiet` drops them. */
const struct sink *cli_sink(bool quiet);
/* Loads the ruleset for the working directory, and prints the policy's warnings unless `quiet`.
 * It doesn't check trust, so it is for commands that show a policy rather than apply it. */
struct ruleset *cli_load_ruleset(const struct policy_request *request, bool quiet,
                                 struct error *error);

/* These print to standard error. Control characters are escaped, except for line breaks in an
 * error. cli_fail and cli_error print "Error: ..." and return 1. */
int cli_fail(const struct error *error);
int cli_error(const char *format, ...) PRINTF_LIKE(1, 2);
void cli_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* Writes the buffer to standard output. Returns 0, or 1 after saying why it couldn't. */
int cli_print(const struct buffer *output);
/* Writes the buffer to standard error as it is, with one write. */
void cli_print_stderr(const struct buffer *output);
