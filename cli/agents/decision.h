/* What a hook replies to one tool call. The caller owns the struct; `{0}` lets the call pass. */
#pragma once

#include "base/buffer.h"

/* In rising order of precedence. */
enum decision_kind {
    DECISION_PASS,
    DECISION_ASK,
    DECISION_DENY,
};

struct decision {
    enum decision_kind kind;
    struct buffer reason; /* for the model */
    struct buffer input;  /* empty, or the call's new input as JSON */
};

/* Deny beats ask, and ask beats pass. Among equals the first reason wins. */
void decision_raise(struct decision *decision, enum decision_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void decision_free(struct decision *decision);
