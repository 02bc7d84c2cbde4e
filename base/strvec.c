#include "base/strvec.h"

#include <string.h>

void strvec_free(struct strvec *vector)
{
    for (size_t i = 0; i < vector->count; i++)
        free(vector->items[i]);
    free(vector->items);
    *vector = (struct strvec){0};
}

static bool reserve(struct strvec *vector)
{
    if (vector->count + 1 < vector->capacity)
        return true;
    size_t capacity = vector->capacity ? vector->capacity * 2 : 16;
    char **items = realloc(vector->items, capacity * sizeof *items);
    if (!items)
        return false;
    vector->items = items;
    vector->capacity = capacity;
    return true;
}

/* `text` is NULL if it could not be allocated. */
static void adopt(struct strvec *vector, char *text)
{
    if (!text || vector->failed || !reserve(vector)) {
        free(text);
        vector->failed = true;
        return;
    }
    vector->items[vector->count++] = text;
    vector->items[vector->count] = NULL;
}

void strvec_add(struct strvec *vector, const char *text)
{
    adopt(vector, strdup(text));
}

void strvec_add_n(struct strvec *vector, const char *text, size_t length)
{
    adopt(vector, strndup(text, length));
}

void strvec_printf(struct strvec *vector, const char *format, ...)
{
    struct buffer text = {0};
    va_list list;
    va_start(list, format);
    buffer_vprintf(&text, format, list);
    va_end(list);
    adopt(vector, buffer_take(&text));
}

void strvec_add_all(struct strvec *vector, const char *const *texts)
{
    for (; texts && *texts; texts++)
        strvec_add(vector, *texts);
}

void strvec_remove(struct strvec *vector, size_t index)
{
    if (index >= vector->count)
        return;
    free(vector->items[index]);
    memmove(vector->items + index, vector->items + index + 1,
            (vector->count - index) * sizeof *vector->items);
    vector->count--;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strvec_sort(struct strvec *vector)
{
    if (vector->count)
        qsort((void *)vector->items, vector->count, sizeof *vector->items, compare_texts);
}

bool strvec_has(const struct strvec *vector, const char *text)
{
    for (size_t i = 0; i < vector->count; i++)
        if (strcmp(vector->items[i], text) == 0)
            return true;
    return false;
}

void strvec_encode(const struct strvec *vector, struct buffer *out)
{
    out->failed |= vector->failed;
    buffer_add_u32(out, (uint32_t)vector->count);
    for (size_t i = 0; i < vector->count; i++)
        buffer_add_string(out, vector->items[i]);
}

bool strvec_decode(struct strvec *vector, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left; left--) {
        const char *text = cursor_string(in);
        if (!text)
            return false;
        strvec_add(vector, text);
    }
    return !in->failed && !vector->failed;
}
