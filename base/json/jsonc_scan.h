/* The scanner in front of json-c, whose own handling of comments and duplicate keys loses rules
 * silently. For jsonc.c alone. */
#pragma once

#include "base/json/jsonc.h"

/* Checks the grammar and the limits, and builds the document's tree with positions but no keys or
 * texts. `plain` is a copy of the text, in which whatever strict JSON lacks becomes spaces. */
bool jsonc_scan(struct jsonc *document, char *plain, struct error *error) MUST_USE;
