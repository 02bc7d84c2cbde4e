/* TLS and password hashing. This folder is the only interface to OpenSSL, which is loaded on first
 * use. A TLS connection is a transport, which the caller gives to a stream. */
#pragma once

#include "base/strvec.h"
#include "policy/net/host.h"
#include "proxy/io/transport.h"

struct sink;

/* Loads OpenSSL and returns its version, as a static string. Returns NULL if it can't be loaded. */
const char *tls_version(struct error *error);

struct tls_server_files {
    const char *certificate; /* PEM: the server's, then any intermediates */
    const char *key;         /* PEM, with no passphrase */
    const char *client_ca;   /* PEM: the CAs and CRLs for client certificates; or NULL */
};

/* Verifies servers against the system's CAs, or those in SSL_CERT_FILE and SSL_CERT_DIR. */
struct tls_context *tls_client_context(struct error *error);
/* Verifies servers against the certificates in PEM text, and no others. The text is copied, and
 * parsed at the first connection, since a system's bundle takes over 20 ms. Whatever in it is not a
 * certificate is skipped. Such a context belongs to one thread. */
struct tls_context *tls_client_context_with(const char *roots, struct error *error);
/* Reads the files now. To reload them, make a new context and release the old one. A client
 * certificate is optional, but an invalid one fails the handshake. */
struct tls_context *tls_server_context(const struct tls_server_files *files, struct error *error);
/* Warns of each CA whose clients will be refused because it has no current CRL. */
void tls_warn_of_lists(const struct tls_context *context, const struct sink *sink);
/* Drops a reference. Each connection holds one of its own, and threads may share a context.
 * `context` may be NULL. */
void tls_context_release(struct tls_context *context);

/* A list of protocols for ALPN: each name follows a byte that gives its length. */
#define TLS_OFFER_HTTP1 "\x08http/1.1"
#define TLS_OFFER_HTTP2 "\x02h2"

/* These return NULL if memory ran out. The caller enforces any timeout. `protocols` may be NULL. */
struct transport *tls_connect(struct tls_context *context, const struct host *server,
                              const char *protocols);
struct transport *tls_accept(struct tls_context *context);

/* Appends, from the verified certificate of an established connection's peer, the subject in the
 * form of RFC 2253, and the common names followed by the DNS, e-mail and URI names. Without a
 * certificate it appends nothing. Escape them like any untrusted text. Returns false if memory ran
 * out. */
bool tls_describe_peer(const struct transport *transport, struct buffer *subject,
                       struct strvec *names) MUST_USE;
bool tls_chose_http2(const struct transport *transport);
/* Whether a handshake failed because of the peer's certificate. */
bool tls_peer_unverified(const struct transport *transport);
/* Whether a connection failed because the peer closed it with no alert. */
bool tls_peer_hung_up(const struct transport *transport);
/* Whether the server's side of a handshake got as far as showing its certificate. */
bool tls_sent_certificate(const struct transport *transport);

/* PBKDF2 with HMAC-SHA-256. */
#define TLS_HASH_SIZE 32
bool tls_pbkdf2(const void *password, size_t password_size, const void *salt, size_t salt_size,
                uint32_t rounds, uint8_t hash[TLS_HASH_SIZE], struct error *error) MUST_USE;
bool tls_random(void *bytes, size_t size, struct error *error) MUST_USE;
