/* Turns other tools' settings into a policy. */
#pragma once

#include "base/json/jsonc.h"
#include "policy/core/policy.h"

/* `{0}` but for its document and place. The caller frees policy.arena. */
struct import {
    const struct jsonc *document;
    const struct context *context;
    struct policy policy;
    struct buffer
        notes;   /* a printable line for all that is left out, or means something else now */
    bool failed; /* memory ran out */
};

/* Claude Code's `permissions` and `sandbox`. */
bool import_claude(struct import *import, struct error *error) MUST_USE;
/* sandbox-runtime's settings. */
bool import_srt(struct import *import, struct error *error) MUST_USE;
/* Notes each command allow that lifts a deny of the policy that `text`, the result, extends. */
void import_note_lifted(struct import *import, const char *text);

/* The rest is what those two share. */
void import_note(struct import *import, const struct jsonc_node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Notes a value that the field refuses. */
void import_add(struct import *import, const struct jsonc_node *node, const char *field,
                const char *value);
/* Notes a node of another type. NULL and null pass silently, but are false too. */
bool import_expect(struct import *import, const struct jsonc_node *node, enum jsonc_type type);
/* An object in sandbox-runtime's format, which Claude Code's `sandbox` shares. */
void import_sandbox(struct import *import, const struct jsonc_node *object);
bool import_check_root(const struct import *import, struct error *error) MUST_USE;
bool import_finish(struct import *import, struct error *error) MUST_USE;
