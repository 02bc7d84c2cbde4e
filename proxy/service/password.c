#include "proxy/service/password.h"

#include "base/constant_time.h"
#include "base/text.h"
#include "proxy/tls/tls.h"
#include <string.h>

#define PREFIX "pbkdf2-sha256:"
#define ROUNDS 600000
#define ROUNDS_LEAST 1000
#define ROUNDS_MOST 10000000
#define SALT_SIZE 16

static const char hex_digits[] = "0123456789abcdef";

struct stored_hash {
    uint32_t rounds;
    uint8_t salt[SALT_SIZE];
    uint8_t hash[TLS_HASH_SIZE];
};

/* Reads a colon and then `size` bytes. Returns what follows, or NULL. */
static const char *read_field(const char *text, uint8_t *bytes, size_t size)
{
    if (*text++ != ':' || strspn(text, hex_digits) != 2 * size)
        return NULL;
    for (size_t i = 0; i < size; i++, text += 2)
        bytes[i] = (uint8_t)strtoul((const char[]){text[0], text[1], '\0'}, NULL, 16);
    return text;
}

static char *write_field(char *out, const uint8_t *bytes, size_t size)
{
    *out++ = ':';
    for (size_t i = 0; i < size; i++) {
        *out++ = hex_digits[bytes[i] >> 4];
        *out++ = hex_digits[bytes[i] & 15];
    }
    *out = '\0';
    return out;
}

static bool parse_hash(struct stored_hash *stored, const char *text)
{
    uint64_t rounds;
    if (!text_starts(text, PREFIX))
        return false;
    text += strlen(PREFIX);
    size_t length = strcspn(text, ":");
    if (!text_number(text, length, ROUNDS_MOST, &rounds) || rounds < ROUNDS_LEAST)
        return false;
    stored->rounds = (uint32_t)rounds;
    text = read_field(text + length, stored->salt, sizeof stored->salt);
    text = text ? read_field(text, stored->hash, sizeof stored->hash) : NULL;
    return text && *text == '\0';
}

bool password_load(struct error *error)
{
    uint8_t hash[TLS_HASH_SIZE];
    const uint8_t salt[SALT_SIZE] = {0};
    return tls_pbkdf2("", 0, salt, sizeof salt, ROUNDS_LEAST, hash, error);
}

bool password_hash(const char *password, char out[PASSWORD_HASH_SIZE], struct error *error)
{
    struct stored_hash stored;
    if (!tls_random(stored.salt, sizeof stored.salt, error) ||
        !tls_pbkdf2(password, strlen(password), stored.salt, sizeof stored.salt, ROUNDS,
                    stored.hash, error))
        return false;
    text_format(out, PASSWORD_HASH_SIZE, PREFIX "%d", ROUNDS);
    out = write_field(out + strlen(out), stored.salt, sizeof stored.salt);
    write_field(out, stored.hash, sizeof stored.hash);
    return true;
}

bool password_hash_valid(const char *text, struct error *error)
{
    struct stored_hash stored;
    return parse_hash(&stored, text) || fail(error,
                                             "this is not a password hash of the form " PREFIX
                                             "ROUNDS:SALT:HASH, with %d to %d rounds",
                                             ROUNDS_LEAST, ROUNDS_MOST);
}

bool password_verify(const char *hash, const char *password)
{
    struct stored_hash stored;
    struct error ignored;
    uint8_t computed[TLS_HASH_SIZE];
    return parse_hash(&stored, hash) &&
           tls_pbkdf2(password, strlen(password), stored.salt, sizeof stored.salt, stored.rounds,
                      computed, &ignored) &&
           constant_time_equal(computed, stored.hash, sizeof computed);
}
