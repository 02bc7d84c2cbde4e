/* A scanner that runs before json-c, whose own handling of comments and duplicate keys would lose
 * rules silently. Only jsonc.c uses it. */
#pragma once

#include "base/json/jsonc.h"

/* Checks the grammar and the limits, and builds the document's tree with positions but without keys
 * or values. `plain` is a copy of the text. The scanner makes it strict JSON by overwriting
 * comments, trailing commas and Unicode spaces with spaces. */
bool jsonc_scan(struct jsonc *document, char *plain, struct error *error) MUST_USE;
