/* The notices of a run (see record.h), kept for the summary. The caller owns the struct; `{0}` is
 * an empty one. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

struct notices {
    struct strvec subjects[NOTICE_LAST + 1]; /* the first few distinct ones of each kind */
    bool more[NOTICE_LAST + 1];              /* there were others */
};

void notices_add(struct notices *notices, const struct record *record);
bool notices_has(const struct notices *notices, enum record_notice notice);
/* Adds a printable line for each kind. A refused namespace is mentioned only if the run `failed`,
 * since many programs try for one and do without. */
void notices_describe(const struct notices *notices, const struct ruleset *ruleset,
                      const char *program, bool failed, struct buffer *out);
void notices_free(struct notices *notices);
