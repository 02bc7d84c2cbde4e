/* Stores a grant in a project's policy, keeping the file's comments and layout. */
#pragma once

#include "policy/core/verdict.h"

struct allow_request {
    struct policy_request
        policy; /* `settings` is the file to edit; a template is what a new file extends */
    enum verdict_grant grant;
    const char *const *values; /* hosts, ports, paths, commands, variables or git keys */
    size_t value_count;
    bool (*confirm)(const char *question); /* NULL if there is nobody to ask */
};

/* Free `report` afterwards, also on failure. */
struct allow_result {
    char path[PATH_MAX];
    bool created, changed;
    struct buffer report; /* a printable line for each thing done, or found done already */
};

/* Stores all of the values or none. The old file is kept as PATH.bak. A policy that was trusted
 * stays trusted. One that drops restrictions without being trusted is edited only after a yes. */
bool allow_store(const struct context *context, const struct allow_request *request,
                 struct allow_result *result, struct error *error) MUST_USE;
