/* Changes to a JSONC document that leave every other byte alone: comments, order, indentation, line
 * ends and encoding. A value is given as JSON text and is laid out in the document's own style.
 *
 * A change parses the document afresh, so nodes from before it are gone. A failed one changes
 * nothing. Deleting what was just inserted restores the text, except that a container which held
 * only space is closed up. */
#pragma once

#include "base/json/jsonc.h"

/* Adds a last member to an object, or with a NULL key a last element to a list. */
bool jsonc_insert(struct jsonc *document, const struct jsonc_node *container, const char *key,
                  const char *value, struct error *error) MUST_USE;
bool jsonc_delete(struct jsonc *document, const struct jsonc_node *container,
                  const struct jsonc_node *node, struct error *error) MUST_USE;

/* jsonc_member or jsonc_member_any_case. */
typedef const struct jsonc_node *jsonc_finder(const struct jsonc_node *object, const char *key);

/* These follow NULL-terminated keys from the root, and make whatever is missing or null. */
bool jsonc_append(struct jsonc *document, const char *const *keys, jsonc_finder *find,
                  const char *element, struct error *error) MUST_USE;
bool jsonc_set(struct jsonc *document, const char *const *keys, jsonc_finder *find,
               const char *value, struct error *error) MUST_USE;

/* The file's bytes, in the encoding in which it came. */
void jsonc_encode(const struct jsonc *document, struct buffer *out);
