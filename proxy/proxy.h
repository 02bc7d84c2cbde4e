/* The filtering proxy, on the caller's event loop. It borrows the loop, the ruleset and the sink,
 * and owns every descriptor that it is given, also when the call fails. SIGPIPE must be ignored or
 * blocked in the thread that runs the loop. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/host.h"
#include "policy/ruleset.h"

struct event_base;
struct issuer;
struct secret_set;

/* In milliseconds. */
struct proxy_timeouts {
    uint64_t handshake;  /* for a request's head, a SOCKS5 handshake or a ClientHello once begun */
    uint64_t keep_alive; /* between the requests of one connection */
    uint64_t idle;       /* for a transfer in which nothing moves; 0 for never */
};

#define PROXY_DEFAULT_TIMEOUTS ((struct proxy_timeouts){.handshake = 30000, .keep_alive = 300000})

struct proxy *proxy_new(struct event_base *base, const struct ruleset *ruleset,
                        const struct sink *sink, struct error *error);

/* Judges every later request by another ruleset. Open tunnels and requests under way keep the rules
 * that admitted them, so the caller keeps every ruleset that it has given alive until proxy_free.
 * A tunnel is reset if the new rules need to read its requests.
 * Parent proxies and GeoIP databases stay those of the first ruleset. It opens no file. */
void proxy_set_ruleset(struct proxy *proxy, const struct ruleset *ruleset);
/* Loads now what would be loaded on first use, for a process that is about to confine itself. */
bool proxy_preload(struct proxy *proxy, struct error *error) MUST_USE;

/* Gives the proxy the CA with which it terminates TLS, and the PEM text of all the CAs against
 * which it verifies servers. It borrows `issuer`, copies `roots`, and loads OpenSSL; afterwards
 * termination opens no file. Without an issuer, TLS to a host whose requests must be read is
 * denied. */
bool proxy_set_termination(struct proxy *proxy, struct issuer *issuer, const char *roots,
                           struct error *error) MUST_USE;
/* Has the hosts of these secrets terminated too. It borrows the set. */
void proxy_set_secrets(struct proxy *proxy, const struct secret_set *secrets);

struct flush_limits {
    uint64_t stall_ms;        /* how long nothing may move */
    const uint64_t *until_ms; /* on clock_ms; the loop's callbacks may change it. May be NULL */
};

/* Call this after the sandbox has ended, from outside the event loop. It runs the loop until the
 * sandbox's last bytes have been relayed or a limit is reached, and sends a notice for each
 * transfer that is then unfinished. Returns true if there was none. */
bool proxy_flush(struct proxy *proxy, const struct flush_limits *limits);
/* Closes every listener and connection. */
void proxy_free(struct proxy *proxy);

/* Requires every later client of a listener to give this user name and password, by HTTP Basic
 * authentication or SOCKS5. Each is at most 255 bytes, and is copied. */
bool proxy_require_password(struct proxy *proxy, const char *user, const char *password,
                            struct error *error) MUST_USE;
void proxy_set_timeouts(struct proxy *proxy, struct proxy_timeouts timeouts);
/* Called, before the rules are checked, for each target that is an IP address. It may replace the
 * address with a name. */
typedef void proxy_translate(void *argument, struct host *host);
void proxy_set_translation(struct proxy *proxy, proxy_translate *translate, void *argument);
/* Called only for a denial or a question. Returns the name of the program at the other end of a
 * client's connection, or NULL. The name must last until the next call. */
typedef const char *proxy_name_client(void *argument, int client);
void proxy_set_naming(struct proxy *proxy, proxy_name_client *name_client, void *argument);

/* Serves HTTP and SOCKS5, told apart by the first byte, on a listening socket. */
bool proxy_listen(struct proxy *proxy, int listener, struct error *error) MUST_USE;
/* Takes over a connection whose target is already known, such as a redirected one. It is checked,
 * inspected and relayed like a tunnel, and a refusal is a TCP reset. The descriptor must be
 * non-blocking. */
void proxy_adopt(struct proxy *proxy, int client, const struct endpoint *target);
/* Relays between two connected, non-blocking sockets without checking any rule. The server is the
 * one in the sandbox. */
void proxy_join(struct proxy *proxy, int client, int server);
