/* What the trust review has found, and the state that its parts share. */
#pragma once

#include "base/strvec.h"
#include "policy/core/field.h"
#include "policy/ruleset.h"

/* `{0}` is an empty result, which owns its strings. */
struct trust_findings {
    struct rule_list notes; /* each a whole message, with file:line in it */
    bool drops;             /* a note says that a restriction of the baseline is gone */
    /* The rest can change while the policy's files don't, so a record of trust holds it too. */
    struct strvec targets; /* where relative paths lead that leave the project */
    struct strvec digests; /* of the files of the clients' own policies */
    struct arena arena;
    bool failed; /* memory ran out */
};

void trust_findings_free(struct trust_findings *findings);
#define AUTO_TRUST_FINDINGS __attribute__((cleanup(trust_findings_free)))

/* One comparison of a project's ruleset with a baseline: what would govern without its policy. */
struct review {
    const struct ruleset *project;
    const struct policy *baseline;
    const struct fs_rules *baseline_paths; /* without the built-in protections */
    struct trust_findings *findings;
    bool skips_users; /* the rules from the user's own files are known to be the baseline's */
};

/* Notes `FILE:LINE: FIELD "ENTRY" GAIN TARGET`. The entry's text and the target may be NULL. */
void findings_add(struct trust_findings *findings, const char *field, const struct rule *entry,
                  const char *gain, const char *target);
/* Notes that a restriction of the baseline does not hold under the project's policy. */
void findings_add_dropped(const struct review *review, const struct field *field,
                          const struct rule *entry);

/* Whether a restriction must outlast any project's policy. Nearly every user's policy extends
 * `code`, and a project may extend `install` instead, so of the former only the hidden files count.
 */
bool restriction_counts(const struct field *field, const struct origin *origin);
/* Whether this is said by one of the templates that a project may extend unasked. */
bool origin_is_usual(const struct origin *origin);
/* Whether the project extends `install` in place of `code`. */
bool replaces_code(const struct review *review);
