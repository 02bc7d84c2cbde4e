#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy, so that an argument may be the error's own text. Text that doesn't fit is
 * truncated. */
PRINTF_LIKE(3, 0)
static void compose(struct error *error, const char *cause, const char *format, va_list list)
{
    char text[sizeof error->text];
    int length = vsnprintf(text, sizeof text, format, list);
    if (length < 0) {
        text[0] = '\0';
        length = 0;
    }
    if (*cause && (size_t)length < sizeof text)
        (void)snprintf(text + length, sizeof text - (size_t)length, ": %s", cause);
    memcpy(error->text, text, strlen(text) + 1);
}

void error_set(struct error *error, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    compose(error, "", format, list);
    va_end(list);
    error->code = 0;
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int code = errno;
    va_list list;
    va_start(list, format);
    compose(error, strerror(code), format, list);
    va_end(list);
    error->code = code;
    errno = code;
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    compose(error, error->text, format, list);
    va_end(list);
}

void *allocate(size_t size, struct error *error)
{
    void *memory = calloc(1, size);
    if (!memory)
        error_set(error, "out of memory");
    return memory;
}
