/* Shared libraries that are loaded on first use. Linking OpenSSL alone would add a quarter to the
 * start-up of every run. A library stays loaded until the process ends.
 *
 *     #define SYMBOLS(X) X(SSL_new) X(SSL_free)
 *     struct api { SYMBOLS(DYNLOAD_MEMBER) };
 *     #define ROW(name) DYNLOAD_SYMBOL(struct api, name)
 *     static const struct dynload_symbol symbols[] = {SYMBOLS(ROW)};
 */
#pragma once

#include "base/error.h"
#include <stddef.h>

#define DYNLOAD_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define DYNLOAD_SYMBOL(type, name) {#name, offsetof(type, name)},

struct dynload_symbol {
    const char *name;
    size_t offset;
};

struct dynload_library {
    const char *name;    /* "ssl" for libssl */
    int version;         /* the ABI version: 3 for libssl.so.3 */
    const char *package; /* Debian's name for it, for the error */
    const struct dynload_symbol *symbols;
    size_t symbol_count;
};

/* Loads the library, and fills in every member of `api` from it or from its dependencies. */
bool dynload(const struct dynload_library *library, void *api, struct error *error) MUST_USE;
/* Calls dlopen with the platform's file name for the library. Returns NULL on failure, with the
 * cause in dlerror(). */
void *dynload_open(const char *name, int version);
