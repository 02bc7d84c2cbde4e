/* Queries to a ruleset, as made by `picket check`, the library and the agents' hooks. A query uses
 * the same rules that a run enforces. It changes nothing, makes no DNS lookup and is thread-safe.
 * The caller owns the result, which borrows from the ruleset. */
#pragma once

#include "policy/core/verdict.h"
#include "policy/ruleset.h"

#define QUERY_MAX_BYTES ((size_t)1 << 20)

struct query {
    enum verdict_kind kind;
    const char *subject; /* a path; a shell command; a URL or host[:port]; a variable; METHOD URL */
    const char *cwd;     /* where a relative path starts; NULL for the ruleset's own folder */
    bool final;          /* the command will run unsandboxed, so nothing checks it later */
    bool unsandboxed;    /* a program outside any sandbox will open the path */
};

struct query_result {
    struct verdict verdict; /* test it only with verdict_allows() */
    const char *subject;    /* a resolved path; a URL with no query, nor a path unless it matters */
    const char *value;      /* what `picket allow` would be given; NULL if no grant would help */
    const char *suggestion; /* that whole command, else advice; NULL if there is neither */
    bool unsandboxed;       /* as in the query */
    struct arena arena;
};

void query_result_free(struct query_result *result);
#define AUTO_QUERY_RESULT __attribute__((cleanup(query_result_free)))

/* Returns false if the query is malformed or memory runs out, and the verdict then denies. It
 * overwrites `result`, which must be freed either way. */
bool query_run(const struct ruleset *ruleset, const struct query *query,
               struct query_result *result, struct error *error) MUST_USE;

/* Whether a Unix socket of the host may be reached. The path has its symlinks resolved. */
struct verdict query_socket_verdict(const struct ruleset *ruleset, const char *path);

/* One JSON object, with no line break. */
void query_result_add_json(const struct query_result *result, struct buffer *out);
/* Describes the result for a person or a model: the verdict and its rule. For a denial, further
 * lines say where writing is allowed and give the suggestion. Control characters are escaped. There
 * is no final line break. */
void query_result_describe(const struct ruleset *ruleset, const struct query_result *result,
                           struct buffer *out);
