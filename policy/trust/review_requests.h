/* The trust review of allowedRequests and of secrets. */
#pragma once

#include "policy/trust/findings.h"

/* An entry both opens a host and closes it to other requests, so adding and dropping can each
 * loosen. */
void review_requests(const struct review *review);
/* Notes each secret that the project binds, with its source and its hosts, and each that it drops.
 */
void review_secrets(const struct review *review);
/* Whether a project may have this secret without being trusted. */
bool secret_needs_no_trust(const struct policy_secret *secret, const struct policy *baseline,
                           const struct context *context);
