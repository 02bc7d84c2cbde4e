/* The trust review of a project's policy that picket is about to write. Trust is recorded only for
 * what the user named or answered for, never for whatever else the file holds or leaves out. */
#pragma once

#include "policy/trust/findings.h"

/* `{0}` is an empty one. */
struct draft_trust {
    struct trust_findings before; /* of the draft, without what is to be added */
    bool consented;               /* to all of those */
    bool fresh;                   /* the file is new, so those are gains too */
};

void draft_trust_free(struct draft_trust *trust);
#define AUTO_DRAFT_TRUST __attribute__((cleanup(draft_trust_free)))

struct draft {
    const struct context *context;
    const char *path; /* a file that discovery would never find needs no review */
    const char *text;
};

/* Reviews the draft before anything is added. With `named`, the user has named all that it grants,
 * though not what it drops. */
bool draft_trust_review(struct draft_trust *trust, struct draft draft, bool named,
                        struct error *error) MUST_USE;
/* If the draft drops restrictions without consent, asks. `confirm` is NULL if nobody can be asked.
 * A refusal ends with `remedy`. */
bool draft_trust_confirm(struct draft_trust *trust, bool (*confirm)(const char *question),
                         const char *remedy, struct error *error) MUST_USE;
/* Call it once the draft is saved. It records trust if there is consent to everything, and reports
 * in printable lines what the project gains. `named` says that the user named the additions. */
void draft_trust_record(const struct draft_trust *trust, struct draft draft, bool named,
                        struct buffer *report);
