/* The name of a named sandbox, which belongs to a user and a project. */
#pragma once

#include "policy/core/context.h"

#define SANDBOX_NAME_MAX 64
#define SANDBOX_KEY_PREFIX "named/"

struct sandbox_name {
    char text[SANDBOX_NAME_MAX + 1];
    char project[PATH_MAX];
    char key[48]; /* of its control socket. Other users can see it, so it is a digest */
};

bool sandbox_name_is_valid(const char *text);
/* Fails for a malformed name, and on a system that has no named sandboxes. */
bool sandbox_name_init(struct sandbox_name *name, const char *text, const struct context *context,
                       struct error *error) MUST_USE;
