/* Edits to a JSONC document that preserve everything else: comments, order, indentation, line ends
 * and encoding. A value is given as JSON text and is laid out in the document's own style.
 *
 * A successful edit parses the document again, which invalidates all pointers to its nodes. A
 * failed edit changes nothing. Deleting what was just inserted restores the text, except that a
 * container which held only white space loses it. */
#pragma once

#include "base/json/jsonc.h"

/* Appends a member to an object or, if `key` is NULL, an element to a list. */
bool jsonc_insert(struct jsonc *document, const struct jsonc_node *container, const char *key,
                  const char *value, struct error *error) MUST_USE;
bool jsonc_delete(struct jsonc *document, const struct jsonc_node *container,
                  const struct jsonc_node *node, struct error *error) MUST_USE;

/* Either jsonc_member or jsonc_member_any_case. */
typedef const struct jsonc_node *jsonc_finder(const struct jsonc_node *object, const char *key);

/* These follow the NULL-terminated `keys` from the root, creating whatever is missing or null. Then
 * they append to the list there, or set the value. */
bool jsonc_append(struct jsonc *document, const char *const *keys, jsonc_finder *find,
                  const char *element, struct error *error) MUST_USE;
bool jsonc_set(struct jsonc *document, const char *const *keys, jsonc_finder *find,
               const char *value, struct error *error) MUST_USE;

/* Appends the document to `out` in the encoding in which it was read. */
void jsonc_encode(const struct jsonc *document, struct buffer *out);
