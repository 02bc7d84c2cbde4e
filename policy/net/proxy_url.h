/* The address of a parent proxy, and the ways in which its credentials are kept from the sandbox
 * and from what picket prints. No error here quotes any part of a URL. */
#pragma once

#include "base/strvec.h"
#include "policy/core/policy.h"
#include "policy/net/host.h"

#define PROXY_SECRET_SIZE 4096

enum proxy_scheme {
    PROXY_HTTP,
    PROXY_HTTPS,
    PROXY_SOCKS5
};

struct proxy_url {
    enum proxy_scheme scheme;
    struct endpoint endpoint;
    char user[PROXY_SECRET_SIZE],
        password[PROXY_SECRET_SIZE]; /* decoded; both "" if there are none */
};

/* Parses `[scheme://][user[:password]@]host[:port][/]`. The whole URL, the user or the password may
 * be `${NAME}`, which is taken from the context's variables. If `context` is NULL, only the syntax
 * is checked. */
bool proxy_url_parse(struct proxy_url *url, const char *text, const struct context *context,
                     struct error *error) MUST_USE;
/* Both accept NULL. */
bool proxy_url_is_none(const char *text);
bool proxy_url_is_set(const char *text); /* neither empty nor "none" */

/* Writes the URL with `***` in place of any literal credentials. */
void proxy_url_redact(const char *text, struct buffer *out);
/* Lists the variables that one URL refers to. `text` may be NULL. */
void proxy_url_variables(const char *text, struct strvec *names);
/* Lists the variables that the policy's proxy URLs refer to. The command must not inherit them. */
void proxy_secret_variables(const struct policy *policy, struct strvec *names);
/* Lists the policy files and backups that hold a URL with literal credentials, whether it is in use
 * or not. The command must not be able to read them. */
void proxy_secret_files(const struct policy *policy, struct strvec *paths);
