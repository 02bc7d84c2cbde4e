/* TLS and password hashing. This is the only interface to OpenSSL, which is loaded on first use.
 *
 * A pump runs one TLS connection on the event loop. It gives the caller a plain TCP socket, and
 * copies between the two, passing on half-closes and resets in both directions. SIGPIPE must be
 * ignored or blocked. */
#pragma once

#include "base/strvec.h"
#include "policy/net/host.h"

struct event_base;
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
/* Reads the files now. To reload them, make a new context and release the old one. A client
 * certificate is optional, but an invalid one fails the handshake. */
struct tls_context *tls_server_context(const struct tls_server_files *files, struct error *error);
/* Warns of each CA whose clients will be refused because it has no current CRL. */
void tls_warn_of_lists(const struct tls_context *context, const struct sink *sink);
/* Drops a reference. Each connection holds one of its own, and threads may share a context.
 * `context` may be NULL. */
void tls_context_release(struct tls_context *context);

/* Creates the set of pumps for one event loop. Returns NULL if memory ran out. */
struct tls_pumps *tls_pumps_new(struct event_base *base);
/* Resets any connection whose peer has read nothing for `ms`. The owner of the plain socket can't
 * enforce that timeout once it has written everything and closed. By default there is no limit. */
void tls_pumps_limit_stalls(struct tls_pumps *pumps, uint64_t ms);
/* Resets every connection, without calling any callback. `pumps` may be NULL. */
void tls_pumps_free(struct tls_pumps *pumps);
/* Counts the open connections. A pump outlives its plain socket until it has flushed its data. */
size_t tls_pumps_count(const struct tls_pumps *pumps);
/* Whether any pump has bytes left to send. Adds to `position` a number that changes as they move.
 */
bool tls_pumps_unsent(const struct tls_pumps *pumps, uint64_t *position);

/* The strings are valid only during the callback. */
struct tls_result {
    int fd;              /* non-blocking, and owned by the callback; -1 on failure */
    const char *failure; /* NULL on success */
    /* From the peer's verified certificate: the subject in the form of RFC 2253, and the common
     * names followed by the DNS, e-mail and URI names. Without a certificate they are NULL and
     * empty. Escape them like any untrusted text. */
    const char *subject;
    const struct strvec *names;
};

typedef void tls_done(void *argument, const struct tls_result *result);

/* Starts a handshake on `fd`, as a client of `server`, or as a server if that is NULL. It takes
 * ownership of `fd` even on failure. `done` is called once, from the loop, unless tls_cancel is
 * called first; after either, the returned handle is invalid. The caller enforces any timeout.
 * Returns NULL if memory ran out. */
struct tls_pump *tls_start(struct tls_pumps *pumps, struct tls_context *context, int fd,
                           const struct host *server, tls_done *done, void *argument);
void tls_cancel(struct tls_pump *pump);

/* PBKDF2 with HMAC-SHA-256. */
#define TLS_HASH_SIZE 32
bool tls_pbkdf2(const void *password, size_t password_size, const void *salt, size_t salt_size,
                uint32_t rounds, uint8_t hash[TLS_HASH_SIZE], struct error *error) MUST_USE;
bool tls_random(void *bytes, size_t size, struct error *error) MUST_USE;
/* Compares in constant time. */
bool tls_secrets_equal(const void *a, const void *b, size_t size);
