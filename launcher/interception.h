/* What a run needs on the host for request rules and secrets: the secrets' values, the CAs that the
 * proxy and the command trust, and what the command gets in place of each value. Each platform
 * hands the first two to its proxy, and shows the rest to the command. The caller owns the struct,
 * which borrows the ruleset and the sink; `{0}` is an empty one. */
#pragma once

#include "policy/core/record.h"
#include "policy/net/secret_set.h"
#include "proxy/secrets/refresh.h"
#include "proxy/secrets/trusted_roots.h"

/* In the folder that a platform chooses: the run's CA with those that the proxy trusts beyond the
 * system's, and the run's CA with every other trusted CA. */
#define INTERCEPTION_CA "picket-ca.pem"
#define INTERCEPTION_BUNDLE "picket-ca-bundle.pem"

/* A file of `maskFiles`, with placeholders in it. The path rules hide the host's. */
struct masked_file {
    const char *path; /* with symlinks resolved */
    const char *contents;
    size_t size;
};

struct interception {
    const struct ruleset *ruleset;
    const struct sink *sink;
    bool terminates;  /* if not, there is no CA, and `roots` is empty */
    bool npm_has_cas; /* see npm_cas.h */
    struct secret_set secrets;
    size_t declared_count; /* these come first; the rest are from ~/.npmrc, and have no variable */
    struct trusted_roots roots; /* the system's, then the rest of the proxy's, then the clients' */
    size_t system_size, proxy_size;
    struct masked_file *masked;
    size_t masked_count;
    struct secret_refresh *refresh;
    struct arena arena;
};

/* Waits for the secrets' commands. Without request rules or secrets it does nothing. */
bool interception_prepare(struct interception *interception, const struct ruleset *ruleset,
                          const struct sink *sink, struct error *error) MUST_USE;
/* Call once the sandbox's first process has been started. It keeps this process from dumping core
 * if it holds a secret, and calls `refreshed` with each new value from then on. */
bool interception_start(struct interception *interception, struct event_base *base,
                        void (*refreshed)(void *argument, const char *name, const char *value),
                        void *argument, struct error *error) MUST_USE;
void interception_free(struct interception *interception);

/* The CA's name constraints are fixed, so this fails if newer rules terminate a further host. */
bool interception_check_ruleset(const struct interception *interception,
                                const struct ruleset *ruleset, struct error *error) MUST_USE;

/* Puts the placeholder wherever a NAME=value holds a secret's value, as a URL may. */
void interception_mask_variables(const struct interception *interception, struct strvec *variables);
/* Adds the placeholders, and the variables that lead clients to the two files in `folder`. */
void interception_add_variables(const struct interception *interception, const char *folder,
                                struct strvec *variables);
/* Writes what follows the run's CA in INTERCEPTION_CA. */
void interception_add_listed_cas(const struct interception *interception, struct buffer *out);
/* Writes the contents of INTERCEPTION_BUNDLE. */
void interception_add_bundle(const struct interception *interception, const char *certificate,
                             struct buffer *out);
