/* SHA-256 from libmd, for telling whether a file has changed. OpenSSL has it too, but loading that
 * would add a quarter to the start-up of every run in a trusted project. */
#pragma once

#define DIGEST_SIZE 65

/* Writes the digest of `text` as 64 lower-case hexadecimal digits and a NUL. */
void digest_text(const char *text, char out[DIGEST_SIZE]);
