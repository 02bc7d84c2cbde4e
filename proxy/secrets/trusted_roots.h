/* Gathers trusted CAs as PEM text, without parsing it, which would take longer than a whole start.
 * Only certificates are copied, since a file may hold a private key too. The caller owns the
 * struct;
 * `{0}` is an empty one. */
#pragma once

#include "base/strvec.h"
#include "proxy/secrets/host_paths.h"

struct trusted_roots {
    struct buffer pem;
    struct strvec files; /* those that were read, with symlinks resolved */
};

/* Where systems keep their bundle. NULL-terminated. */
extern const char *const system_bundles[];

void trusted_roots_free(struct trusted_roots *roots);
/* Reads what servers are verified against: the system's CAs, the host's SSL_CERT_FILE and
 * NODE_EXTRA_CA_CERTS, and network.trustedCAs. `system_size` gets the size of the first part. */
bool trusted_roots_read(struct trusted_roots *roots, const struct policy *policy,
                        struct secret_host_view view, size_t *system_size, struct error *error)
    MUST_USE;
/* Adds a file that a client would read. As a client does, it skips one that is of no use. */
void trusted_roots_add_file(struct trusted_roots *roots, const char *path,
                            struct secret_host_view view);
