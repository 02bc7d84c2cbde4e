#include "proxy/wire/masker.h"

#include "base/base64.h"
#include "base/wipe.h"
#include <stdlib.h>

enum {
    LEAD_BYTES = 2,
    BLOCK_BYTES = 64,
    EVEN_BYTES = 64, /* how much of a form is compared in constant time */
};

/* GCC and Clang turn this into SSE2 or NEON. */
typedef char byte_vector __attribute__((vector_size(16)));

struct mask_form {
    struct mask_form *next;
    size_t size, lead;
    char text[]; /* then as many bytes to put in its place */
};

static bool is_unreserved(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' ||
           c == '_' || c == '.' || c == '~';
}

static bool is_token_char(char c)
{
    return is_unreserved(c) || c == '+' || c == '/' || c == '=' || c == '%' || c == '\\';
}

/* `other` is at least `size` bytes long, or ends in a NUL. */
static void add_form(struct masker *masker, const char *text, size_t size, const char *other)
{
    struct mask_form *form = malloc(sizeof *form + 2 * size), **link = &masker->forms;
    if (!form) {
        masker->failed = true;
        return;
    }
    size_t other_size = strnlen(other, size), shared = 0;
    memcpy(form->text, text, size);
    memcpy(form->text + size, other, other_size);
    memset(form->text + size + other_size, '*', size - other_size);
    while (shared < other_size && text[shared] == other[shared])
        shared++;
    form->size = size;
    form->lead = shared > LEAD_BYTES ? shared : LEAD_BYTES;
    while (*link && (*link)->size >= size)
        link = &(*link)->next;
    form->next = *link;
    *link = form;
}

/* Encodes `size` bytes of `text`, padded with `*`, as they appear `offset` bytes into a group. */
static void encode_at_offset(const char *text, size_t size, size_t offset, char *scratch,
                             struct buffer *out)
{
    memset(scratch, '*', offset + size);
    memcpy(scratch + offset, text, strnlen(text, size));
    base64_encode(out, scratch, offset + size);
}

/* The digits at either edge also depend on the neighbouring bytes, and so are left out. */
static void add_base64_forms(struct masker *masker, const char *value, size_t size,
                             const char *placeholder)
{
    AUTO_WIPED_BUFFER struct buffer scratch = {0};
    AUTO_WIPED_BUFFER struct buffer digits = {0};
    if (!buffer_reserve(&scratch, size + 2) || !buffer_reserve(&digits, 8 * (size + 4))) {
        masker->failed = true;
        return;
    }
    scratch.size = size + 2;
    for (size_t offset = 0; offset < 3; offset++) {
        size_t first = (8 * offset + 5) / 6, end = 8 * (offset + size) / 6;
        const char *form = digits.data + digits.size;
        encode_at_offset(value, size, offset, scratch.data, &digits);
        const char *other = digits.data + digits.size;
        encode_at_offset(placeholder, size, offset, scratch.data, &digits);
        add_form(masker, form + first, end - first, other + first);
    }
}

enum escaping {
    ESCAPE_JSON,
    ESCAPE_JSON_SLASHES,
    ESCAPE_URL,
    ESCAPE_COUNT
};

static void add_escaped_forms(struct masker *masker, const char *value, size_t size,
                              const char *placeholder)
{
    for (enum escaping escaping = 0; escaping < ESCAPE_COUNT; escaping++) {
        AUTO_WIPED_BUFFER struct buffer text = {0};
        masker->failed |= !buffer_reserve(&text, 3 * size + 1);
        for (const char *at = value; *at; at++) {
            if (escaping == ESCAPE_URL && !is_unreserved(*at))
                buffer_printf(&text, "%%%02X", (unsigned)*at);
            else if (*at == '"' || *at == '\\' || (*at == '/' && escaping == ESCAPE_JSON_SLASHES))
                buffer_printf(&text, "\\%c", *at);
            else
                buffer_add_char(&text, *at);
        }
        if (text.size > size)
            add_form(masker, text.data, text.size, placeholder);
    }
}

void masker_add(struct masker *masker, const char *value, const char *placeholder)
{
    size_t size = 0;
    bool escaped = false;
    for (; value[size]; size++) {
        escaped |= !is_unreserved(value[size]);
        masker->wide |= !is_token_char(value[size]);
    }
    add_form(masker, value, size, placeholder);
    add_base64_forms(masker, value, size, placeholder);
    if (escaped)
        add_escaped_forms(masker, value, size, placeholder);
}

void masker_free(struct masker *masker)
{
    for (struct mask_form *form = masker->forms, *next; form; form = next) {
        next = form->next;
        wipe(form->text, form->size);
        free(form);
    }
    *masker = (struct masker){0};
}

static byte_vector load_vector(const char *at)
{
    byte_vector vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

/* Returns the first block from `at` on in which the form's first two bytes start, or the place
 * where less than a block and a byte is left. */
static const char *skip_blocks(const struct mask_form *form, const char *at, const char *end)
{
    const byte_vector first = (byte_vector){0} + form->text[0];
    const byte_vector second = (byte_vector){0} + form->text[1];
    for (; end - at > BLOCK_BYTES; at += BLOCK_BYTES) {
        byte_vector hits = {0};
        uint64_t halves[2];
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK_BYTES; i += sizeof hits)
            hits |= (load_vector(at + i) == first) & (load_vector(at + i + 1) == second);
        memcpy(halves, &hits, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    return at;
}

static bool is_form_at(const struct mask_form *form, const char *at)
{
    size_t even = form->size < EVEN_BYTES ? form->size : EVEN_BYTES;
    int difference = 0;
    for (size_t i = 0; i < even; i++)
        difference |= at[i] ^ form->text[i];
    return !difference && memcmp(at + even, form->text + even, form->size - even) == 0;
}

/* Returns where the form first lies whole between `at` and `end`, or NULL. */
static const char *find_form(const struct mask_form *form, const char *at, const char *end)
{
    if ((size_t)(end - at) < form->size)
        return NULL;
    const char *limit = end - form->size + 1;
    while ((at = skip_blocks(form, at, limit)) < limit) {
        const char *stop = limit - at > BLOCK_BYTES ? at + BLOCK_BYTES : limit;
        for (; (at = memchr(at, form->text[0], (size_t)(stop - at))); at++)
            if (at[1] == form->text[1] && is_form_at(form, at))
                return at;
        at = stop;
    }
    return NULL;
}

/* The longest form that lies whole at `at`, or NULL. */
static const struct mask_form *form_at(const struct masker *masker, const char *at, const char *end)
{
    for (const struct mask_form *form = masker->forms; form; form = form->next)
        if (form->size <= (size_t)(end - at) && memcmp(at, form->text, LEAD_BYTES) == 0 &&
            is_form_at(form, at))
            return form;
    return NULL;
}

static bool may_begin_at(const struct masker *masker, const char *at, size_t left)
{
    for (const struct mask_form *form = masker->forms; form && form->size > left; form = form->next)
        if (*at == *form->text &&
            memcmp(at, form->text, left < form->lead ? left : form->lead) == 0)
            return true;
    return false;
}

/* Returns the start of the last characters, as far as they could all be part of one form. */
static const char *find_open_tail(const struct masker *masker, const char *at, const char *end)
{
    const char *tail = end;
    while (masker->forms && tail > at && (size_t)(end - tail) + 1 < masker->forms->size &&
           (masker->wide ? tail[-1] >= ' ' && tail[-1] <= '~' : is_token_char(tail[-1])))
        tail--;
    return tail;
}

/* Returns where the first form of any kind starts, or `end`. */
static const char *find_any(const struct masker *masker, const char *at, const char *end)
{
    const char *first = end;
    for (const struct mask_form *form = masker->forms; form; form = form->next) {
        const char *found = find_form(form, at, end);
        if (found && found < first)
            first = found;
    }
    return first;
}

/* Overwrites from left to right, and returns how many bytes are settled. The vector search only
 * skips to the first value, since values are rare; from there on it goes byte by byte. */
static size_t overwrite_settled(const struct masker *masker, char *text, size_t size, bool flush,
                                bool *found)
{
    const char *end = text + size, *tail = flush ? end : find_open_tail(masker, text, end);
    const char *first = find_any(masker, text, end);
    char *at = text + ((first < tail ? first : tail) - text);
    while (at < end && !(at >= tail && may_begin_at(masker, at, (size_t)(end - at)))) {
        const struct mask_form *form = at >= first ? form_at(masker, at, end) : NULL;
        if (form)
            memcpy(at, form->text + form->size, form->size);
        *found |= form != NULL;
        at += form ? form->size : 1;
    }
    return (size_t)(at - text);
}

bool masker_overwrite(const struct masker *masker, char *text, size_t size)
{
    bool found = false;
    overwrite_settled(masker, text, size, true, &found);
    return found;
}

void masker_feed(const struct masker *masker, struct buffer *held, struct cursor piece, bool flush,
                 struct buffer *out)
{
    size_t start = out->size;
    bool found = false;
    buffer_add(out, held->data, held->size);
    buffer_add(out, piece.at, piece.left);
    wipe(held->data, held->size);
    buffer_truncate(held, 0);
    if (out->failed)
        return;
    size_t end =
        start + overwrite_settled(masker, out->data + start, out->size - start, flush, &found);
    if (end < out->size)
        buffer_add(held, out->data + end, out->size - end);
    buffer_truncate(out, end);
    out->failed |= held->failed;
}
