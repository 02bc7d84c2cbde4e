/* One entry of allowedRequests or deniedRequests, `METHODS HOST[:PORT]/PATH`, and the part of a
 * request that it is matched against. Both borrow their text. */
#pragma once

#include "base/buffer.h"
#include "policy/net/domain_set.h"

struct request_line {
    const char *method;
    size_t method_size;
    const char *path; /* as it was sent; a query is ignored */
    size_t path_size;
    bool upgrade; /* it asks to change protocols, as a WebSocket's handshake does */
};

struct request_rule {
    const char *methods; /* `*`, or names separated by commas */
    size_t methods_size;
    struct domain_pattern host;
    const char *path; /* the pattern, not yet decoded */
};

/* The error shows what to write instead. */
bool request_rule_parse(struct request_rule *rule, const char *text, struct error *error) MUST_USE;
bool request_rule_valid(const char *text, struct error *error);
/* Whether each method of a valid rule is a registered one. Any other may be a typing mistake. */
bool request_rule_has_known_methods(const char *text);

/* Whether the request's method is written as servers expect, in capitals. */
bool request_method_valid(const struct request_line *line);
/* A WebSocket's GET is allowed by UPGRADE alone, and denied by either name. */
bool request_methods_allow(const char *methods, size_t size, const struct request_line *line);
bool request_methods_deny(const char *methods, size_t size, const struct request_line *line);

/* Appends the rule that allows this request and no other path. */
void request_rule_suggest(const struct endpoint *target, const struct request_line *line,
                          struct buffer *out);
/* Appends `METHOD URL` for some request that the rule matches. */
void request_rule_sample(const struct request_rule *rule, struct buffer *out);
