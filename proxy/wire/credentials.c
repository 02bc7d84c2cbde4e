#include "proxy/wire/credentials.h"

#include "base/base64.h"
#include "base/constant_time.h"
#include <stdint.h>
#include <string.h>
#include <strings.h>

bool credentials_set(struct credentials *credentials, const void *user, size_t user_size,
                     const void *password, size_t password_size)
{
    if (user_size >= CREDENTIAL_SIZE || password_size >= CREDENTIAL_SIZE ||
        memchr(user, 0, user_size) || memchr(password, 0, password_size))
        return false;
    memset(credentials, 0, sizeof *credentials);
    memcpy(credentials->user, user, user_size);
    memcpy(credentials->password, password, password_size);
    return true;
}

bool credentials_from_basic(struct credentials *credentials, const char *value, size_t size)
{
    size_t start = strlen("Basic ");
    if (size < start || strncasecmp(value, "Basic ", start) != 0)
        return false;
    while (start < size && value[start] == ' ')
        start++;
    char pair[2 * CREDENTIAL_SIZE];
    size_t pair_size = base64_decode(value + start, size - start, pair, sizeof pair);
    const char *colon = pair_size ? memchr(pair, ':', pair_size) : NULL;
    if (!colon)
        return false;
    size_t user_size = (size_t)(colon - pair);
    return credentials_set(credentials, pair, user_size, colon + 1, pair_size - user_size - 1);
}

bool credentials_equal(const struct credentials *a, const struct credentials *b)
{
    return constant_time_equal(a, b, sizeof *a);
}
