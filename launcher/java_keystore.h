/* Java reads no PEM bundle and no variable that names one, only its own store of CAs. */
#pragma once

#include "base/strvec.h"
#include "policy/core/context.h"

#define JAVA_KEYSTORE_MAX_BYTES ((size_t)8 << 20)

/* Adds the stores of the system's Java, of JAVA_HOME and of the `java` on PATH, each once and with
 * symlinks resolved. */
void java_keystore_find(const struct context *context, struct strvec *paths);
/* Writes a JKS store, which every Java reads, that has the certificates of `store` and the one in
 * `pem`. Returns false unless `store` is JKS, or PKCS #12 without encryption as from Java 18 on. */
bool java_keystore_extend(const struct buffer *store, const char *pem, struct buffer *out) MUST_USE;
