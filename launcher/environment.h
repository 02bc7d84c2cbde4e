/* The variables that a command gets from the host, by the policy's env section. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"

/* Owns its vectors; `{0}` is an empty one. */
struct environment {
    struct strvec kept;      /* NAME=value */
    struct strvec overrides; /* env.set and FENCE_SANDBOX, which override all others */
    struct strvec hidden;    /* names alone */
    struct strvec replaced;  /* the names of those that hold a secret */
};

bool environment_build(const struct ruleset *ruleset, struct environment *environment,
                       struct error *error) MUST_USE;
void environment_free(struct environment *environment);
/* For `config plan`. Gives names, never values. */
void environment_describe(const struct environment *environment, struct buffer *out);
