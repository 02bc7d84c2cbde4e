/* A NULL-terminated vector that owns its strings; `{0}` is an empty one. Like a buffer, it
 * remembers a failed allocation in `failed`, to be checked once. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct strvec {
    char **items; /* NULL until the first string */
    size_t count;
    size_t capacity;
    bool failed;
};

void strvec_free(struct strvec *vector);
#define AUTO_STRVEC __attribute__((cleanup(strvec_free)))

void strvec_add(struct strvec *vector, const char *text);
void strvec_add_n(struct strvec *vector, const char *text, size_t length);
void strvec_printf(struct strvec *vector, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds each string of a NULL-terminated array, which may itself be NULL. */
void strvec_add_all(struct strvec *vector, const char *const *texts);
#define strvec_add_each(vector, ...)                                                               \
    strvec_add_all(vector, (const char *const[]){__VA_ARGS__, NULL})
void strvec_remove(struct strvec *vector, size_t index);
/* Sorts the strings as strcmp orders them. */
void strvec_sort(struct strvec *vector);
bool strvec_has(const struct strvec *vector, const char *text);

void strvec_encode(const struct strvec *vector, struct buffer *out);
bool strvec_decode(struct strvec *vector, struct cursor *in) MUST_USE;
