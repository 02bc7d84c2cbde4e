/* SHA-256, for telling whether a policy has changed. Loading OpenSSL for it would add a quarter to
 * the start-up of every run in a trusted project. */
#pragma once

#define DIGEST_SIZE 65

/* In hexadecimal. */
void digest_text(const char *text, char out[DIGEST_SIZE]);
