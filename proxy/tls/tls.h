/* The one way to OpenSSL, which is loaded on first use. A pump carries a TLS connection on the
 * event loop and gives the caller a plain TCP socket in its place, through which half-closes and
 * resets pass in both directions. SIGPIPE must be ignored or blocked. */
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
    const char *client_ca;   /* NULL, or the PEM authorities and revocation lists for clients */
};

/* Verifies servers against the system's authorities, or SSL_CERT_FILE and SSL_CERT_DIR. */
struct tls_context *tls_client_context(struct error *error);
/* Reads the files now. To reload them, make a new context and release the old one. A client may
 * come with no certificate, but not with a bad one. */
struct tls_context *tls_server_context(const struct tls_server_files *files, struct error *error);
/* Names each authority whose clients are refused for want of a current revocation list. */
void tls_warn_of_lists(const struct tls_context *context, const struct sink *sink);
/* Each connection keeps its context alive. Threads may share one. Takes NULL. */
void tls_context_release(struct tls_context *context);

/* The connections of one loop. NULL if memory ran out. */
struct tls_pumps *tls_pumps_new(struct event_base *base);
/* Resets a connection whose peer has taken nothing for this long. The owner of the plain socket
 * can't, once it has written its last and closed. By default there is no limit. */
void tls_pumps_limit_stalls(struct tls_pumps *pumps, uint64_t ms);
/* Resets every connection, and calls nobody back. Takes NULL. */
void tls_pumps_free(struct tls_pumps *pumps);
/* How many connections are still open; a pump outlives its plain socket until it has flushed. */
size_t tls_pumps_count(const struct tls_pumps *pumps);

/* Its strings last for the length of the callback. */
struct tls_result {
    int fd;              /* non-blocking, and now the callee's; -1 on failure */
    const char *failure; /* NULL on success */
    /* Of a client's verified certificate, else NULL and empty: the subject in the form of RFC 2253,
     * and its common names followed by its DNS, e-mail and URI names. They are users' text. */
    const char *subject;
    const struct strvec *names;
};

typedef void tls_done(void *argument, const struct tls_result *result);

/* Shakes hands on `fd`, which it owns even on failure: as a client of `server`, or with NULL as a
 * server. `done` is called once, from the loop, unless the handshake is cancelled first; the handle
 * ends with either. The deadline is the caller's to keep. NULL if memory ran out. */
struct tls_pump *tls_start(struct tls_pumps *pumps, struct tls_context *context, int fd,
                           const struct host *server, tls_done *done, void *argument);
void tls_cancel(struct tls_pump *pump);

/* PBKDF2 with HMAC-SHA-256. */
#define TLS_HASH_SIZE 32
bool tls_pbkdf2(const void *password, size_t password_size, const void *salt, size_t salt_size,
                uint32_t rounds, uint8_t hash[TLS_HASH_SIZE], struct error *error) MUST_USE;
bool tls_random(void *bytes, size_t size, struct error *error) MUST_USE;
/* Takes the same time wherever the two differ. */
bool tls_secrets_equal(const void *a, const void *b, size_t size);
