/* Reads a Seatbelt profile and answers as the kernel would. It shares no code with the generator,
 * and refuses any operation, filter or regular expression that isn't known to work on macOS. */
#pragma once

#include "base/error.h"
#include <limits.h>

/* Whatever doesn't apply is NULL. */
struct sbpl_subject {
    const char *path, *type;    /* "REGULAR-FILE", "DIRECTORY", "SYMLINK", "CHARACTER-DEVICE" */
    const char *name;           /* of a Mach service or a sysctl */
    const char *remote, *local; /* of a TCP socket: "localhost:80", or with any other host */
    const char *value;          /* of any other filter: an extension, or an ioctl's number */
    const char *xpc;            /* the name of an XPC service */
};

struct sbpl *sbpl_read(const char *text, struct error *error);
void sbpl_free(struct sbpl *profile);
/* The message of the default rule, or NULL. */
const char *sbpl_message(const struct sbpl *profile);
/* The last rule for the operation itself that matches decides; failing that the last for its
 * family, and then the default. */
bool sbpl_allows(const struct sbpl *profile, const char *operation,
                 const struct sbpl_subject *subject);
