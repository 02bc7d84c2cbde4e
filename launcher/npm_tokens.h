/* A template can't know the user's private registries, so it can't declare their secrets. Where a
 * template masks ~/.npmrc, each credential in that file becomes a secret for the registry on its
 * own line. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/secret_set.h"

/* The template's entry of maskFiles for ~/.npmrc, or NULL. */
const struct rule *npm_tokens_file(const struct policy *policy);
/* Replaces each credential in `text`, the contents of `file`, with the placeholder of a secret in
 * `set`, which it adds if need be. One that can't be a secret is overwritten, with a warning. Sets
 * `changed` if there was any. */
bool npm_tokens_mask(const struct rule *file, char *text, struct secret_set *set,
                     const struct sink *sink, bool *changed, struct error *error) MUST_USE;
