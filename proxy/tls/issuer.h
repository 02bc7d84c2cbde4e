/* The certificate authority (CA) with which the proxy terminates TLS, and the leaf certificates
 * that it signs for hosts. It reads and writes no file once it is made, and belongs to one thread.
 */
#pragma once

#include "base/buffer.h"
#include "base/strvec.h"
#include "policy/net/host.h"

/* How many leaves are kept. The one that was used longest ago makes way for a new one. */
#define ISSUER_LEAF_LIMIT 256

/* Makes a P-256 CA whose name constraints permit only `hosts`. Each is a name, which stands for its
 * subdomains too, a name after "*.", an IP address, or "*" for every host. It loads OpenSSL. */
struct issuer *issuer_new(const struct strvec *hosts, struct error *error);
/* Takes a CA from PEM text that holds its certificate, any certificates above it, and its key. */
struct issuer *issuer_from_pem(const char *pem, struct error *error);
/* `issuer` may be NULL. */
void issuer_free(struct issuer *issuer);

/* Appends the CA's certificate as PEM, for clients to trust. Failure shows in `out->failed`. */
void issuer_add_certificate(const struct issuer *issuer, struct buffer *out);

/* Returns the server's side of a TLS connection that presents a leaf for `host` and speaks HTTP.
 * Returns NULL if the CA's name constraints don't permit the host, or memory ran out. */
struct transport *issuer_accept(struct issuer *issuer, const struct host *host);
/* How many leaves it has signed. */
uint64_t issuer_signed_count(const struct issuer *issuer);
