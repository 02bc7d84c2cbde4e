/* Turns other tools' settings into a policy. */
#pragma once

#include "base/json/jsonc.h"
#include "policy/core/policy.h"

/* Set `document` and `context`, and zero the rest. The caller frees policy.arena. */
struct import {
    const struct jsonc *document;
    const struct context *context;
    struct policy policy;
    struct buffer notes; /* a printable line for each setting that is dropped or changes meaning */
    bool failed;         /* memory ran out */
};

/* Claude Code's `permissions` and `sandbox`. */
bool import_claude(struct import *import, struct error *error) MUST_USE;
/* sandbox-runtime's settings. */
bool import_srt(struct import *import, struct error *error) MUST_USE;
/* Adds a note for each command.allow entry that lifts an inherited deny. `text` is the resulting
 * policy. */
void import_note_lifted(struct import *import, const char *text);

/* The remaining functions are helpers for the two importers. */
void import_note(struct import *import, const struct jsonc_node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Adds a value to a field, or a note if the field refuses it. */
void import_add(struct import *import, const struct jsonc_node *node, const char *field,
                const char *value);
/* Whether the node has this type. Adds a note if not, unless the node is missing or null. */
bool import_expect(struct import *import, const struct jsonc_node *node, enum jsonc_type type);
/* An object in sandbox-runtime's format, which Claude Code's `sandbox` shares. */
void import_sandbox(struct import *import, const struct jsonc_node *object);
bool import_check_root(const struct import *import, struct error *error) MUST_USE;
bool import_finish(struct import *import, struct error *error) MUST_USE;
