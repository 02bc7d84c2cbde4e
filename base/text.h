/* Small operations on strings, and the ways in which users' text is kept from becoming syntax.
 * None depends on the locale. */
#pragma once

#include "base/buffer.h"

bool text_equal(const char *a, const char *b); /* either may be NULL */
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Both are false if the result had to be cut. */
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* Decimal digits alone, no sign or space, at most `most`. */
bool text_number(const char *text, size_t length, uint64_t most, uint64_t *value) MUST_USE;
/* Writes up to TEXT_DIGITS_MOST digits, with zeros in front up to `width`, and a terminator, whose
 * place it returns. For the numbers of each connection, which printf would make costly. */
#define TEXT_DIGITS_MOST 20
char *text_put_number(char *out, uint64_t value, size_t width);
/* The length of the well-formed UTF-8 character at `text`, or 0. */
size_t text_utf8(const char *text, size_t left, uint32_t *code);
/* The value of `name` in a NULL-terminated array of NAME=value, or NULL. */
const char *text_variable(const char *const *environment, const char *name);

void text_add_number(struct buffer *out, uint64_t value, size_t width);
/* For a terminal or a log: control characters, direction overrides and bad UTF-8 become \xNN. */
void text_add_printable(struct buffer *out, const char *text);
/* A JSON string with its quotes. Bad UTF-8 becomes U+FFFD. */
void text_add_json(struct buffer *out, const char *text);
/* One word for a POSIX shell, quoted only if it needs to be. */
void text_add_shell(struct buffer *out, const char *text);
