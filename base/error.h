/* An error on its way to the caller. The caller owns the struct, and setting it never allocates.
 * Each setter returns false, so that a function can end with `return fail(...)`. */
#pragma once

#include "base/compiler.h"
#include <stdbool.h>

struct error {
    char text[2048]; /* what happened, to what, and what to do; may hold users' text unescaped */
    int code;        /* the errno behind it, or 0 */
};

void error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* These are macros so that compilers and analysers see that the result is false. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), error_false())
/* Appends ": " and the text of errno. */
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), error_false())
/* Puts context and ": " in front of an error that is already set. */
#define fail_within(error, ...) (error_prefix(error, __VA_ARGS__), error_false())
#define fail_memory(error) fail(error, "out of memory")

/* Returns zeroed memory for the caller to free, or NULL with the error set. */
void *allocate(size_t size, struct error *error) MUST_USE;
