/* Finds the credentials in a request, and puts secrets' values in place of their placeholders.
 *
 * A credential header is accepted only in a few exact shapes around a placeholder, since a server
 * that finds two credentials may choose the other. No I/O. */
#pragma once

#include "policy/net/secret_set.h"
#include "proxy/wire/http_message.h"

/* Returns false, with a denial that quotes nothing of the request, if it must not be sent. Values
 * go only into a request that is `secure`. Running out of memory shows in `fields.failed`. */
bool request_credentials_apply(struct http_request *request, const struct secret_set *secrets,
                               struct verdict *denial) MUST_USE;
