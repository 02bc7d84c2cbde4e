/* Small operations on strings, and escaping of users' text for terminals, JSON and shells. None
 * depends on the locale. */
#pragma once

#include "base/buffer.h"

bool text_equal(const char *a, const char *b); /* either may be NULL */
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Both return false if the result was truncated. */
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* Parses a number no greater than `most`. It must be only decimal digits, with no sign or space. */
bool text_number(const char *text, size_t length, uint64_t most, uint64_t *value) MUST_USE;
/* Writes up to TEXT_DIGITS_MOST digits, zero-padded to `width`, and a NUL, and returns a pointer to
 * the NUL. It is for numbers that are formatted on every connection, where printf is too slow. */
#define TEXT_DIGITS_MOST 20
char *text_put_number(char *out, uint64_t value, size_t width);
/* Decodes the UTF-8 character at `text` and returns its length, or 0 if it is malformed. */
size_t text_utf8(const char *text, size_t left, uint32_t *code);
/* Returns the value of `name` in a NULL-terminated array of NAME=value, or NULL if it isn't set. */
const char *text_variable(const char *const *environment, const char *name);

void text_add_number(struct buffer *out, uint64_t value, size_t width);
/* Escapes text for a terminal or a log: control characters, bidirectional overrides and invalid
 * UTF-8 become \xNN. */
void text_add_printable(struct buffer *out, const char *text);
/* Whether text_add_printable would leave these bytes as they are. */
bool text_is_printable(const char *text, size_t size);
/* Appends `label` as it is, `text` as text_add_printable does, and a line break. */
void text_add_line(struct buffer *out, const char *label, const char *text);
/* Appends a JSON string with its quotes. Invalid UTF-8 becomes U+FFFD. */
void text_add_json(struct buffer *out, const char *text);
/* Appends one word for a POSIX shell, quoted only if it needs to be. */
void text_add_shell(struct buffer *out, const char *text);
