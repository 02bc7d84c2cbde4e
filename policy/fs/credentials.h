/* The places in the home folder that hold credentials, from credentials.list. The templates are
 * filled from the same list, and only they enforce it. All is static. */
#pragma once

#include "policy/core/context.h"
#include <stddef.h>

/* credentials.list explains each. */
enum credential_class {
    CREDENTIAL_SECRET,
    CREDENTIAL_PUBLIC, /* not a credential, but an exception to one */
    CREDENTIAL_KEY,
    CREDENTIAL_TOOL,
    CREDENTIAL_LOGIN,
    CREDENTIAL_KEYCHAIN,
    CREDENTIAL_REGISTRY,
};

struct credential {
    enum credential_class class;
    const char *entry; /* as a policy spells it; starts with "~/" */
};

extern const struct credential credentials[];
extern const size_t credential_count;

/* In the rest, `home` has its symlinks resolved, or is "" if there is none. */

/* The path of a credential in the home folder. False for a glob, or without a home. */
bool credential_path(const struct credential *credential, const char *home, char out[PATH_MAX]);
/* Its path in $XDG_CONFIG_HOME. False unless it belongs in ~/.config and that variable is set to
 * another folder. */
bool credential_moved_path(const struct credential *credential, const struct context *context,
                           char out[PATH_MAX]);
/* Whether a public entry matches this path. */
bool credentials_is_public(const char *home, const char *path);
/* Whether credentials lie at or under `path`, whose symlinks are resolved. With `inside`, a path
 * that lies in a folder of credentials counts too, unless it is public. */
bool credentials_at(const struct context *context, const char *home, const char *path, bool inside);
