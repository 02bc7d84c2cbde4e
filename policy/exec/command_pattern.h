/* One entry of a list of commands, and how it matches a command's words. Patterns live in the arena
 * that they were compiled into, and borrow the rule's strings. Uses libc alone. */
#pragma once

#include "base/cursor.h"
#include "policy/core/verdict.h"
#include "policy/exec/shell/shell_script.h"

enum pattern_word_kind {
    WORD_EXACT,
    WORD_PREFIX, /* `mkfs.*` */
    WORD_ANY,    /* `*` */
    WORD_LATER,  /* `if=` */
};

struct pattern_word {
    enum pattern_word_kind kind;
    const char *text; /* without a final `*`; the first word of a stage without its folder */
    size_t length;
};

struct pattern_stage {
    struct pattern_word *words;
    size_t count;
    const char *program; /* the first word as written */
};

/* A pattern with no stages holds shell syntax other than a pipe, and is searched for as plain
 * text. */
struct command_pattern {
    struct rule rule;
    const char *field;
    struct pattern_stage *stages;
    size_t stage_count;
    bool everything; /* `*` */
};

struct pattern_list {
    struct command_pattern *items;
    size_t count;
};

/* These return false if memory runs out or the encoded bytes are damaged. */
bool pattern_list_add(struct pattern_list *list, struct arena *arena, const char *field,
                      const struct rule *rule) MUST_USE;
bool pattern_list_add_all(struct pattern_list *list, struct arena *arena, const char *field,
                          const struct rule_list *rules) MUST_USE;
void rule_list_encode(const struct rule_list *rules, struct buffer *out);
bool rule_list_decode(struct rule_list *rules, struct arena *arena, struct cursor *in) MUST_USE;

/* A command under one of the names by which it is known. */
struct command_view {
    const char *name; /* with no folder */
    const struct shell_word
        *words; /* the first stands for the name, and may be spelled otherwise */
    size_t count;
    size_t offset; /* how many of the command's words come before these */
    bool vouches;  /* the name can't be forged, so an allow of it covers the whole command */
};

/* If a command is ambiguous, a deny needs to match only one reading, but an allow must be
 * certain. */
enum match_mode {
    MATCH_ALLOW,
    MATCH_DENY,
    MATCH_DENY_UNKNOWN, /* like MATCH_DENY, and an unknown word may match anything */
};

/* Returns how many of the view's words the match spans, or 0 if the stage doesn't match. */
size_t stage_match(const struct pattern_stage *stage, const struct command_view *view,
                   enum match_mode mode);
/* The first word after the options that are known to come before a subcommand, or "". */
const char *view_subcommand(const struct command_view *view);
