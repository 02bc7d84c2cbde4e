/* Programs whose arguments name something else to run: wrappers, shells and interpreters. Uses libc
 * alone. */
#pragma once

#include "policy/exec/shell/shell_script.h"

enum run_kind {
    RUNS_NOTHING,
    RUNS_WORDS,  /* a command: the words from `first` on */
    RUNS_JOINED, /* a shell string: `text`, if any, then those words, with spaces between */
    RUNS_STRING, /* a shell string: `text` */
    RUNS_FILE,   /* the script or module `text`, with the words after `first` as its arguments */
    RUNS_INPUT,  /* whatever comes on standard input */
};

enum wrapper_flag {
    WRAPPER_SHELL = 1 << 0,
    WRAPPER_MULTI_CALL = 1 << 1,     /* it runs the command itself, with no exec */
    WRAPPER_ASSIGNS = 1 << 2,        /* NAME=value may come before the command */
    WRAPPER_ADDS_WORDS = 1 << 3,     /* the command gets more words, from standard input */
    WRAPPER_FALLS_TO_SHELL = 1 << 4, /* with no command, it may start a shell */
    WRAPPER_SPLITS = 1 << 5,         /* the words after its string belong to the string */
    WRAPPER_NO_OPTIONS = 1 << 6,
};

struct run_target {
    enum run_kind kind;
    unsigned flags;
    size_t first;
    const char *text; /* points into the words */
    bool replaces;    /* as `xargs -I` does, in any of the words */
};

/* What a program called `name` runs. The first of the words is its own name. */
struct run_target wrapper_target(const char *name, const struct shell_word *words, size_t count);
bool wrapper_is_multi_call(const char *name);

/* Whether the first `length` bytes of `word` are in a space-separated list. A trailing `#` in an
 * entry matches an optional version number. */
bool word_listed_n(const char *list, const char *word, size_t length);
bool word_listed(const char *list, const char *word);
