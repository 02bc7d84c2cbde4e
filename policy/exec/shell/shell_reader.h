/* What the parts of the shell reader share. A reader borrows its text, and adds to a script. */
#pragma once

#include "base/buffer.h"
#include "policy/exec/shell/shell_script.h"

#define SHELL_MAX_DOCUMENTS 16 /* on one line, as in bash */

/* A here-document whose body starts after the next newline. */
struct shell_document {
    const char *delimiter;
    bool quoted, strips_tabs;
    size_t command; /* whose input it is, or SHELL_NO_PARENT */
};

struct shell_reader {
    struct shell_script *script;
    const char *at;
    unsigned depth;
    struct shell_command next; /* all but the words of the next command */
    struct shell_document documents[SHELL_MAX_DOCUMENTS];
    size_t document_count;
};

struct shell_token {
    struct shell_word word; /* its text belongs to the script */
    bool quoted;            /* in any part */
    bool assigns;
};

/* shell_reader.c */

/* The next character after any escaped newlines, or 0 at the end or past a limit. */
char shell_peek(struct shell_reader *reader);
bool shell_sees(struct shell_reader *reader, const char *text);
bool shell_accept(struct shell_reader *reader, const char *text);
/* Skips blanks and a comment, but not the newline. */
void shell_skip_blanks(struct shell_reader *reader);
/* Also skips newlines, and the here-documents that follow them. */
void shell_skip_lines(struct shell_reader *reader);
void shell_note(struct shell_reader *reader, enum shell_trait trait);
/* Increments `depth`, if the limit allows. On success the caller must decrement it afterwards. */
bool shell_descend(struct shell_reader *reader) MUST_USE;
/* Counts `size` bytes against the script's limit. */
bool shell_spend(struct shell_script *script, size_t size) MUST_USE;
/* Returns a copy that the script owns, or "" if a limit is exceeded. */
const char *shell_keep(struct shell_script *script, const struct buffer *text);
void shell_add_command(struct shell_script *script, const struct shell_command *command);
void shell_note_assignment(struct shell_script *script, const char *assignment);

/* shell_grammar.c */

/* Reads a whole text. Its commands inherit everything except their words from `model`. */
void shell_read_text(struct shell_script *script, const char *text,
                     const struct shell_command *model, unsigned depth);
/* Reads the commands of a substitution that has been opened, and its `)` or `}`. */
void shell_read_substitution(struct shell_reader *reader, char closer);

/* shell_word.c */

/* False if no word starts here. */
bool shell_read_word(struct shell_reader *reader, struct shell_token *token);
/* Reads `((...))`, unless those parentheses open subshells. */
bool shell_read_arithmetic(struct shell_reader *reader);
/* Reads the rest of the text as the body of a here-document with an unquoted delimiter. */
const char *shell_read_expanded(struct shell_reader *reader);

/* shell_redirect.c */

/* False if no redirection starts here. `descriptor` is the word in front of it, or NULL. */
bool shell_read_redirection(struct shell_reader *reader, const char *descriptor,
                            struct shell_command *command);
void shell_read_documents(struct shell_reader *reader);
