/* The only way to get from a request to a usable ruleset: load the policy, pass on its warnings,
 * and check that a project's policy is trusted. Runs, `check`, `learn`, the hooks and the library
 * call trust_gate_load. The proxy service compiles its own rules, and so does the last two steps
 * itself. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

/* What becomes of an untrusted policy when requireTrust is off and nobody can be asked. */
enum untrusted_notice {
    UNTRUSTED_WARN,      /* one warning, which quotes the first finding */
    UNTRUSTED_WARN_EACH, /* a warning for each finding */
    UNTRUSTED_SILENT,
};

struct trust_gate {
    const struct sink *sink; /* takes the warnings */
    enum untrusted_notice notice;
    /* Asks the user a yes-or-no question. NULL if there is nobody to ask. */
    bool (*confirm)(const char *question);
    /* An untrusted policy grants nothing: its restrictions go on top of what would govern without
     * it. Otherwise it applies, apart from whatever acts outside the sandbox. */
    bool trusted_only;
};

/* Returns a ruleset for the caller to free, or NULL. */
struct ruleset *trust_gate_load(const struct trust_gate *gate, const struct policy_request *request,
                                const struct context *context, struct error *error);
/* The check alone, without `trusted_only`. It may change the policy and the path rules. False if
 * the user declines, or if requireTrust is set and the policy is not trusted. */
bool trust_gate_check(const struct trust_gate *gate, struct ruleset *ruleset, struct error *error)
    MUST_USE;
