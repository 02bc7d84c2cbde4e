/* What the proxy's process holds for terminating TLS: the run's CA, whose key never leaves it, the
 * CAs that servers are verified against, and the secrets. The caller owns the struct; `{0}` is an
 * empty one, for a run that terminates nothing. */
#pragma once

#include "policy/net/secret_set.h"

struct proxy;

struct run_ca {
    char *roots; /* NULL unless TLS is terminated */
    struct secret_set secrets;
    struct issuer *issuer;
    bool damaged, failed;
    struct error error; /* if `failed` */
};

/* Takes the body of CHILD_MAKE_CA, makes the CA, and sends the parent its certificate. */
void run_ca_make(struct run_ca *ca, struct cursor *in);
/* Takes the body of CHILD_TERMINATE. */
void run_ca_decode(struct run_ca *ca, struct cursor *in);
/* Reports a failure of the two above. The proxy borrows from `ca`. Call it before the process is
 * confined. */
bool run_ca_install(struct run_ca *ca, struct proxy *proxy, struct error *error) MUST_USE;
/* Takes the body of CHILD_SECRET. */
bool run_ca_refresh_secret(struct run_ca *ca, struct cursor *in, struct error *error) MUST_USE;
void run_ca_free(struct run_ca *ca);
