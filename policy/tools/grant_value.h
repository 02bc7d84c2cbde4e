/* Parses what the user typed after `picket allow KIND` into an entry to store, and a query that
 * tests whether it is allowed. The caller owns the struct. */
#pragma once

#include "policy/query.h"

struct grant_value {
    const char *field; /* the list that grants it */
    struct buffer entry;
    enum verdict_kind kind;
    struct buffer subject;
};

void grant_value_free(struct grant_value *value);
/* A path is stored relative to the working directory only if `may_be_relative`. */
bool grant_value_parse(struct grant_value *value, enum verdict_grant grant, const char *text,
                       const struct context *context, bool may_be_relative, struct error *error)
    MUST_USE;
