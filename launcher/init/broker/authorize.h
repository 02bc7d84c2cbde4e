/* Checks a write against the rules, records the verdict, and opens the parent folder if allowed. */
#pragma once

#include "launcher/init/broker/target.h"

enum change {
    CHANGE_CONTENTS, /* an existing file's contents or attributes change */
    CHANGE_ENTRY,    /* a directory entry is created or removed */
    CHANGE_LINK,     /* the same, for a symlink */
    CHANGE_NEW_FOLDER,
};

struct verdict authorize_verdict(const struct notification *call, const struct target *target,
                                 enum change change);
/* The same, but lets the protections stand aside that a write with this purpose doesn't break. */
struct verdict authorize_verdict_for(const struct notification *call, const struct target *target,
                                     enum change change, enum fs_purpose purpose);
/* Records a verdict. Returns 0 if it allows, else the errno for the caller. */
int authorize_record(const struct notification *call, const char *path,
                     const struct verdict *verdict);
/* The same, with the value that a grant would have to name if that isn't the path, or NULL. */
int authorize_record_value(const struct notification *call, const char *path,
                           const struct verdict *verdict, const char *value);
/* Like authorize_record, but under --ask a denial may be put to the user first. Returns
 * NOTIFY_ANSWERED if the call now waits. `moved` is as for ask_write. */
int authorize_record_or_ask(const struct notification *call, const struct target *target,
                            const struct target *moved, struct verdict *verdict) MUST_USE;
/* Whether the kernel can carry out the caller's own call, so that the broker need not. */
bool authorize_is_direct(const struct notification *call, const struct target *target);
/* Opens the target's parent folder on the host's writable mount. The caller closes it. */
int authorize_open_parent(const struct notification *call, const struct target *target,
                          enum change change, int *parent) MUST_USE;
/* Does all of the above in turn. Returns 0 with *parent open, or else the handler's result. */
int authorize(const struct notification *call, const struct target *target, enum change change,
              int *parent) MUST_USE;
/* The kind of change that moving or removing a file of this mode makes. */
enum change change_of_entry(mode_t mode);
/* Gives the handler's result for a path that failed to resolve with the errno `obstacle`, or that
 * the kernel will refuse anyway if that is 0. A failure caused by a mask is recorded as a
 * denial. */
int authorize_obstacle(const struct notification *call, const struct target *target, int obstacle)
    MUST_USE;
