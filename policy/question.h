/* One question to a plan, as `picket check`, the library and the agents' hooks ask it. It asks the
 * rules that a run enforces, changes nothing, looks up no name and is safe across threads. The
 * caller owns an answer, which borrows from the plan. */
#pragma once

#include "policy/core/verdict.h"
#include "policy/plan.h"

#define QUESTION_MAX_BYTES ((size_t)1 << 20)

struct question {
    enum verdict_kind kind;
    const char *subject; /* a path, which may start with ~; a shell command; a URL or host[:port] */
    const char *cwd;     /* where a relative path starts; NULL for the plan's own folder */
    bool final;          /* the command will run in no sandbox, so nothing checks it later */
    bool unsandboxed;    /* a program in no sandbox will open the path */
};

struct answer {
    struct verdict verdict; /* verdict_allows() is the one test of it */
    const char *subject; /* a path with links resolved; a URL cut down to scheme, host and port */
    const char *value;   /* what `picket allow` would be given; NULL if no grant would help */
    const char *suggestion; /* that whole command, else advice; NULL if there is neither */
    struct arena arena;
};

void answer_free(struct answer *answer);
#define AUTO_ANSWER __attribute__((cleanup(answer_free)))

/* False if the question is malformed or memory ran out; the verdict then denies. It overwrites
 * `answer`, which must be freed either way. */
bool question_ask(const struct plan *plan, const struct question *question, struct answer *answer,
                  struct error *error) MUST_USE;

/* One JSON object, with no line break. */
void answer_add_json(const struct answer *answer, struct buffer *out);
/* For a person or a model: the verdict and its rule; for a denial, further lines with where writing
 * is allowed and the remedy. Control characters are escaped. There is no final line break. */
void answer_describe(const struct plan *plan, const struct answer *answer, struct buffer *out);
