/* The definitions of the types that lib/picket.h keeps opaque, and helpers for libpicket's
 * files. */
#pragma once

#include "base/strvec.h"
#include "lib/picket.h"
#include "policy/query.h"

struct picket_policy {
    struct strvec environment; /* borrowed by the ruleset's context */
    struct strvec warnings;
    struct ruleset *ruleset;
    bool unsandboxed;
    struct ruleset host_view; /* if `unsandboxed`, a copy that owns only its `filesystem` */
};

struct picket_command {
    struct strvec words; /* or the one string for the shell, or the sandbox's name */
    bool is_script, is_sandbox, strict;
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

/* Copies the result into a new verdict. Returns NULL if memory ran out. */
picket_verdict *library_verdict(const struct ruleset *ruleset, const struct query_result *result);
/* Likewise, for a result that has already been put into words. */
picket_verdict *library_described_verdict(const struct query_result *result, const char *message);
/* The context borrows `environment`, which is filled in. `options` may be NULL. */
bool library_context(const picket_options *options, struct strvec *environment,
                     struct context *context, struct error *error) MUST_USE;
bool library_chooses_policy(const picket_options *options);
/* The caller frees the copy with picket_command_free. Returns NULL if memory ran out, here or in an
 * earlier setter. */
picket_command *library_copy_command(const picket_command *command);
