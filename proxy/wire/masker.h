/* Overwrites secrets' values in a stream of bytes that arrives in pieces. The output is as long as
 * the input, and doesn't depend on where the pieces end. No I/O.
 *
 * The end of a piece is held back if a value may begin there. The receiver can see how much was
 * held, so a test for a true prefix would let it guess a value byte by byte, with a file of its own
 * on the server. The test therefore looks only at a form's lead, which is the start that it shares
 * with the placeholder or else its first two bytes, and at the kind of characters that follow. A
 * line break is in no value, so a stream of events is never held. The search, whose speed the
 * receiver can measure, likewise stops only at those two bytes. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct mask_form;

/* What to look for. It owns copies of the values, and wipes them. `{0}` is an empty one. */
struct masker {
    struct mask_form *forms; /* the longest first */
    bool wide;               /* a form has a character that tokens don't usually have */
    bool failed;             /* memory ran out, so it must not be used */
};

/* Adds a value of at least 8 printable ASCII characters: as it is, as JSON and URLs escape it, and
 * at each offset within Base64. The placeholder is cut, or padded with `*`, to fit. */
void masker_add(struct masker *masker, const char *value, const char *placeholder);
void masker_free(struct masker *masker);

/* Masks a whole text in place. Returns whether it held a value. */
bool masker_overwrite(const struct masker *masker, char *text, size_t size);
/* Masks the next piece of a stream, and appends to `out` what may be sent. `held` starts empty, and
 * the caller frees it with wipe_buffer. With `flush` nothing stays in it. Running out of memory
 * sets `out->failed`. */
void masker_feed(const struct masker *masker, struct buffer *held, struct cursor piece, bool flush,
                 struct buffer *out);
