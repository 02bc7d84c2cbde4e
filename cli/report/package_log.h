/* What became of packages in one run: the summary of what was held back, and the list that `picket
 * packages list` shows. The caller owns the struct; `{0}` is an empty one. */
#pragma once

#include "base/table.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

#define PACKAGE_LOG_MAX_ENTRIES 20000

struct package_log {
    struct table by_name;
    struct package_log_entry *first, *last;
    size_t dropped;
    struct arena arena;
};

/* Takes a NOTICE_PACKAGE. It drops one that is malformed. */
void package_log_add(struct package_log *log, const struct record *notice);
/* Says which versions were hidden from resolvers, and how to allow them. Unless the run `failed`,
 * it names only those that would have been the newest. */
void package_log_describe(const struct package_log *log, const struct ruleset *ruleset,
                          const char *program, bool failed, struct buffer *out);
/* Replaces the project's list, a JSON array, unless the run had nothing to do with packages. */
bool package_log_save(const struct package_log *log, const struct ruleset *ruleset,
                      struct error *error) MUST_USE;
bool package_log_path(const struct context *context, const char *project, char out[PATH_MAX],
                      struct error *error) MUST_USE;
void package_log_free(struct package_log *log);
