/* The built-in policies, embedded from policy/templates/ at build time. All is static. */
#pragma once

#include "base/error.h"
#include <stddef.h>

struct policy_template {
    const char *name;
    const char *description; /* one line */
    const char *text;        /* commented JSONC */
};

/* In alphabetical order. */
extern const struct policy_template policy_templates[];
extern const size_t policy_template_count;

/* Ignores letter case and a final .json or .jsonc. The error lists the names. */
const struct policy_template *template_find(const char *name, struct error *error);
