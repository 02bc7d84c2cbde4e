/* What a client offers to prove who it is, by Basic authentication or SOCKS5. A plain value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define CREDENTIAL_SIZE 256

struct credentials {
    char user[CREDENTIAL_SIZE];
    char password[CREDENTIAL_SIZE];
};

/* False if either is too long or holds a NUL. */
bool credentials_set(struct credentials *credentials, const void *user, size_t user_size,
                     const void *password, size_t password_size);
/* From the value of a Proxy-Authorization field. */
bool credentials_from_basic(struct credentials *credentials, const char *value, size_t size);
/* Takes the same time wherever the two differ. */
bool credentials_equal(const struct credentials *a, const struct credentials *b);
