/* A client's user name and password, from HTTP Basic authentication or SOCKS5. The struct holds no
 * pointers. */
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
/* Parses the value of a Proxy-Authorization field. */
bool credentials_from_basic(struct credentials *credentials, const char *value, size_t size);
/* Compares in constant time. */
bool credentials_equal(const struct credentials *a, const struct credentials *b);
