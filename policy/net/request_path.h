/* The path of a request, and the patterns that rules have for it. Servers read paths in different
 * ways, and the proxy forwards the bytes that it got. So a path that could mean another is refused,
 * not repaired. Of the differences that remain, a deny matches if it does on any server, and an
 * allow only if it does on all. Nothing here allocates. */
#pragma once

#include "base/error.h"
#include <stddef.h>

#define REQUEST_PATH_MAX_BYTES 8192
#define REQUEST_PATTERN_MAX_BYTES 1024

/* Decodes a path, which ends at its query, into `out`. Returns NULL, or why it is refused. */
const char *request_path_decode(const char *text, size_t size, char out[REQUEST_PATH_MAX_BYTES + 1])
    MUST_USE;
/* The same for a pattern, in which `*` is within a segment and `**` is any number of them. */
bool request_pattern_decode(const char *text, char out[REQUEST_PATH_MAX_BYTES + 1],
                            struct error *error) MUST_USE;

/* These take what the functions above have decoded. */

/* No wildcard matches an encoded slash, except the one in an npm name such as `@scope%2fname`. */
bool request_pattern_allows(const char *pattern, const char *path);
/* Ignores letter case, a final slash, `;parameters`, and whether a slash is encoded. */
bool request_pattern_denies(const char *pattern, const char *path);
/* Whether the path has an encoded slash that a pattern must spell out to allow it. */
bool request_path_has_encoded_slash(const char *path);
/* Copies a path, with a plain slash for the one in `@scope%2fname`. */
void request_path_with_scopes(const char *path, char out[REQUEST_PATH_MAX_BYTES + 1]);
