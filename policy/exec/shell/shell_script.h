/* The simple commands in a string of bash or POSIX shell, found without running or expanding
 * anything. Every branch and function body counts, whether or not it would be reached. A script
 * owns all that it points to; `{0}` is an empty one. Uses libc alone. */
#pragma once

#include "base/arena.h"
#include <stdbool.h>

#define SHELL_MAX_BYTES ((size_t)4 << 20) /* in total, counting strings that are parsed twice */
#define SHELL_MAX_DEPTH 64
#define SHELL_MAX_COMMANDS 50000
#define SHELL_NO_PARENT ((size_t)-1)

struct shell_word {
    const char *text; /* without its quotes; a variable keeps its spelling, a substitution is $() */
    bool unknown;     /* it holds an expansion or a pattern, and may become any number of words */
};

struct shell_command {
    const struct shell_word *words; /* at least one; no assignments or redirections */
    size_t count;
    size_t parent;               /* the command that runs this one, as `env` or `sh -c` does */
    size_t parent_words;         /* how many of the parent's words come before this command's */
    size_t piped_from, piped_to; /* the commands before it in its pipeline, as a range of indices */
    bool fed;                    /* its standard input is a pipe, a file or a here-document */
    const char *input;           /* that here-document, or NULL */
};

/* Things that a script does which its commands' words don't show. */
enum shell_trait {
    SHELL_SUBSTITUTES = 1 << 0,
    SHELL_WRITES = 1 << 1,  /* through a redirection, other than to /dev/null */
    SHELL_ASSIGNS = 1 << 2, /* to a variable other than those of the locale and the terminal */
    SHELL_OBSCURE = 1 << 3, /* arithmetic, or something that shells read in different ways */
    SHELL_READS_COMMANDS = 1 << 4, /* from standard input, or from a word that is unknown */
    SHELL_MALFORMED = 1 << 5,      /* a syntax error; the list holds what could be parsed */
    SHELL_TOO_LARGE = 1 << 6,      /* past a limit or out of memory: commands are missing */
};

struct shell_script {
    struct shell_command *commands;
    size_t count;
    unsigned traits;
    size_t bytes;
    struct arena arena;
};

void shell_script_free(struct shell_script *script);
#define AUTO_SHELL_SCRIPT __attribute__((cleanup(shell_script_free)))

/* Adds the commands of a string. */
void shell_script_read(struct shell_script *script, const char *text);
/* Adds one command from a NULL-terminated vector, whose strings it borrows. */
void shell_script_add_words(struct shell_script *script, const char *const *arguments);
/* Adds the commands that those would run in turn: through `sh -c`, `eval`, `find -exec`, and
 * wrappers such as `env`, `timeout` and `sudo`. Call it once, last. */
void shell_script_unwrap(struct shell_script *script);
