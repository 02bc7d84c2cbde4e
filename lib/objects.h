/* What the files of libpicket share: the insides of the types that lib/picket.h keeps opaque. */
#pragma once

#include "base/strvec.h"
#include "lib/picket.h"
#include "policy/query.h"

struct picket_policy {
    struct strvec environment; /* the ruleset's place borrows it */
    struct strvec warnings;
    struct ruleset *ruleset;
    bool unsandboxed;
    struct ruleset host_view; /* with `unsandboxed`: borrows all of the ruleset but `filesystem` */
};

struct picket_command {
    struct strvec words; /* with `is_script`, the one string for the shell */
    bool is_script, strict;
    int streams[3];
    struct strvec ports;
    void (*on_denial)(void *context, const picket_verdict *verdict);
    void (*on_warning)(void *context, const char *message);
    void *denial_context, *warning_context;
};

/* Hands a copy of the error to the caller, if `out` is not NULL. These three return NULL. */
void *library_fail(picket_error **out, const struct error *error);
void *library_fail_text(picket_error **out, const char *text);
void *library_fail_memory(picket_error **out);

/* A verdict that borrows nothing. NULL if memory ran out. */
picket_verdict *library_verdict(const struct ruleset *ruleset, const struct query_result *result);
/* The caller frees the copy with picket_command_free. NULL if memory ran out, now or in a setter.
 */
picket_command *library_copy_command(const picket_command *command);
