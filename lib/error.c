#include "lib/objects.h"

#include <string.h>

struct picket_error {
    const char *message;
};

/* Returned when there is no memory for another error. It is never freed. */
static const struct picket_error no_memory = {"out of memory"};

const char *picket_version(void)
{
    return PICKET_VERSION;
}

void *library_fail_memory(picket_error **out)
{
    if (out)
        *out = (picket_error *)&no_memory;
    return NULL;
}

void *library_fail_text(picket_error **out, const char *text)
{
    size_t size = strlen(text) + 1;
    picket_error *error = out ? malloc(sizeof *error + size) : NULL;
    if (!error)
        return library_fail_memory(out);
    error->message = memcpy(error + 1, text, size);
    *out = error;
    return NULL;
}

void *library_fail(picket_error **out, const struct error *error)
{
    return library_fail_text(out, error->text);
}

const char *picket_error_message(const picket_error *error)
{
    return error ? error->message : "no error";
}

void picket_error_free(picket_error *error)
{
    if (error != &no_memory)
        free(error);
}
