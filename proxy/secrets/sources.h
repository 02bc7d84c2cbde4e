/* Gets the values of a policy's secrets from the host, and makes their placeholders. No error or
 * note holds a value. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/secret_set.h"
#include "proxy/secrets/host_paths.h"

#define SECRET_MASK_FILE_MAX_BYTES ((size_t)1 << 20)

/* Adds each secret that has a value to `set`, which the caller frees, also after a failure. It
 * waits for the secrets' commands. */
bool secret_sources_read(const struct policy *policy, struct secret_host_view view,
                         const struct sink *sink, struct secret_set *set, struct error *error)
    MUST_USE;
/* Makes a random text of the value's length, which is at most SECRET_MAX_BYTES. */
bool secret_make_placeholder(const char *value, char out[SECRET_MAX_BYTES + 1], struct error *error)
    MUST_USE;
/* Cuts a BOM and surrounding white space off the `size` bytes that a source gave, which are
 * followed by a NUL. Returns the value, or NULL if it holds a NUL itself. */
char *secret_source_trim(char *text, size_t size, struct error *error);
/* Replaces each secret's value in the bytes with its placeholder, and returns whether there was
 * any. No secret of the set may have been refreshed. */
bool secret_sources_mask(const struct secret_set *set, char *bytes, size_t size);
