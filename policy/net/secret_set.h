/* The secrets that have a value, in the form in which the proxy gets them. `{0}` is an empty set. A
 * set owns all that it points to, and wipes the values when it is freed. */
#pragma once

#include "base/cursor.h"
#include "policy/core/verdict.h"
#include "policy/net/domain_set.h"
#include "policy/net/request_rule.h"

/* A shorter value would be masked in replies by chance, and its placeholder could be guessed. */
#define SECRET_MIN_BYTES 8
#define SECRET_MAX_BYTES 8192

struct secret_host {
    struct domain_pattern pattern;
    struct rule rule;
};

/* An entry of allowOtherCredentials. */
struct secret_exemption {
    const char *text;
    struct request_rule rule;
    const char *pattern; /* the rule's path, decoded */
};

/* The three values are printable ASCII, and so safe in a header. */
struct secret {
    const char *name;
    char *value;
    char *previous;          /* NULL, or the value before the last refresh, still to be masked */
    const char *placeholder; /* as long as the first value, and the same for the whole run */
    struct secret_host *hosts;
    size_t host_count;
    const char **headers; /* in lower case; they add to the usual credential headers */
    size_t header_count;
    struct secret_exemption *exemptions;
    size_t exemption_count;
};

struct secret_set {
    struct secret *items;
    size_t count;
    struct arena arena;
};

void secret_set_free(struct secret_set *set);
/* Copies what it is given. An error never quotes the value. */
bool secret_set_add(struct secret_set *set, const struct policy_secret *declared, const char *value,
                    const char *placeholder, struct error *error) MUST_USE;
/* NULL if the set has no such secret. */
struct secret *secret_set_find(const struct secret_set *set, const char *name);
/* Gives a secret of the set a new value. Pointers to its older values become invalid. */
bool secret_set_refresh(struct secret_set *set, const char *name, const char *value,
                        struct error *error) MUST_USE;
bool secret_value_valid(const char *value, struct error *error);

/* For another process. The caller wipes `out`. After a failed decode the set must still be freed.
 */
void secret_set_encode(const struct secret_set *set, struct buffer *out);
bool secret_set_decode(struct secret_set *set, struct cursor *in) MUST_USE;

/* The entry of `hosts` that lets the secret be sent to the target, or NULL. */
const struct rule *secret_binding(const struct secret *secret, const struct endpoint *target);

/* Whether every secret that is bound to the target lets this request carry another credential. */
bool secret_set_admits_others(const struct secret_set *set, const struct endpoint *target,
                              const struct request_line *line);

enum secret_misuse {
    SECRET_OTHER_HOST, /* its placeholder was sent to a host that it isn't bound to */
    SECRET_PLAIN_HTTP, /* its placeholder was sent without TLS */
    SECRET_FOREIGN,    /* a request to its host carries some other credential */
};

struct verdict secret_denial(const struct secret *secret, enum secret_misuse misuse);
