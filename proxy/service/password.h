/* Stored password hashes: `pbkdf2-sha256:ROUNDS:SALT:HASH`, the last two in hexadecimal. These
 * functions block for as long as the rounds take, and may be called from any thread. */
#pragma once

#include "base/error.h"

#define PASSWORD_HASH_SIZE 128

/* Loads OpenSSL now, for a process that is about to lose access to it. */
bool password_load(struct error *error) MUST_USE;
bool password_hash(const char *password, char out[PASSWORD_HASH_SIZE], struct error *error)
    MUST_USE;
/* The error never quotes the text, which may be a password written by mistake. */
bool password_hash_valid(const char *text, struct error *error) MUST_USE;
/* Also false if the hash is malformed or can't be computed. */
bool password_verify(const char *hash, const char *password) MUST_USE;
