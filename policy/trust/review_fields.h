/* The trust review of every field but the lists of paths. Whatever is looser than in the baseline,
 * by the direction in the field's row, is a finding unless it is on a short list of what is safe.
 */
#pragma once

#include "policy/trust/findings.h"

void review_fields(const struct review *review);
/* Whether a field that is not a list is looser in `policy` than in `other`. */
bool field_is_looser(const struct field *field, const struct policy *policy,
                     const struct policy *other);
