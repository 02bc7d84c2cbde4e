/* Outbound connections: resolves an allowed target, checks its addresses, and connects to one of
 * them or to a parent proxy. The resolver and TLS are costly to set up, so that is done on first
 * use. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/net_rules.h"

struct event_base;
struct stream;

enum dial_status {
    DIAL_CONNECTED,
    DIAL_DENIED, /* by an address, country or ASN rule, or by the parent: see the verdict */
    DIAL_NO_SUCH_HOST,
    DIAL_REFUSED,
    DIAL_UNREACHABLE,
    DIAL_TIMED_OUT,
    DIAL_FAILED,
};

struct dial_request {
    const struct net_rules *rules; /* must outlive the dial */
    struct endpoint target;
    bool upstream;       /* the verdict was VERDICT_UPSTREAM */
    bool plain_http;     /* an HTTP parent may be sent the request itself, rather than a CONNECT */
    bool secure;         /* make a TLS connection to the target, and verify it */
    bool http2;          /* offer HTTP/2 alone in it, and fail unless the target accepts */
    uint32_t timeout_ms; /* for the whole dial; 0 means 30 seconds */
    const char
        *client; /* who is charged for the look-ups; must outlive the outbound. May be NULL */
};

/* The strings are valid only during the callback. */
struct dial_result {
    enum dial_status status;
    /* The connection, with any TLS established; NULL on failure. It is closed after the callback,
     * unless that moves it away with stream_take. */
    struct stream *stream;
    bool unverified; /* it failed because of the target's certificate */
    struct verdict verdict;
    const char *detail;            /* why it failed; never holds credentials */
    const char *address, *country; /* NULL if unknown */
    uint32_t asn;
    bool forwarding;           /* `stream` is to an HTTP parent that wants the absolute form */
    const char *authorization; /* that parent's Proxy-Authorization value, or NULL */
};

typedef void dial_done(void *argument, const struct dial_result *result);

/* Takes parent proxies and GeoIP databases from the policy and the context's variables, and refuses
 * rules that it couldn't enforce. It borrows all its arguments. */
struct outbound *outbound_new(struct event_base *base, const struct policy *policy,
                              const struct context *context, const struct sink *sink,
                              struct error *error);
/* Does the same for another policy whose dials this outbound will carry. That policy must name the
 * same proxies and databases as the first. Call it before outbound_preload. */
bool outbound_add_policy(struct outbound *outbound, const struct policy *policy, const char *name,
                         const struct context *context, struct error *error) MUST_USE;
/* Every dial must have ended or been cancelled. */
void outbound_free(struct outbound *outbound);
/* Has secure dials verify their targets against this PEM text, and not against the system's CAs. It
 * loads OpenSSL, and copies the text. */
bool outbound_set_roots(struct outbound *outbound, const char *roots, struct error *error) MUST_USE;
/* Loads now what would be loaded on first use, for a process that is about to confine itself. It
 * must still be able to read /etc/hosts and /etc/resolv.conf. */
bool outbound_preload(struct outbound *outbound, struct error *error) MUST_USE;
/* Tells the outbound of an address on which the caller listens. Call it before the first dial. A
 * proxy variable that points there is ignored, since following it would make a loop. */
void outbound_avoid(struct outbound *outbound, const struct address *address, uint16_t port);

/* `done` is called once, from the event loop and never before this returns, unless the dial is
 * cancelled first. Either event frees the dial. Returns NULL if memory ran out. */
struct dial *outbound_dial(struct outbound *outbound, const struct dial_request *request,
                           dial_done *done, void *argument);
void dial_cancel(struct dial *dial);
