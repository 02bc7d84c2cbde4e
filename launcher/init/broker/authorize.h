/* Puts a write to the rules, records the verdict, and opens the way for one that is allowed. */
#pragma once

#include "launcher/init/broker/target.h"

enum change {
    CHANGE_CONTENTS, /* or attributes, of what is there */
    CHANGE_ENTRY,    /* a name comes or goes */
    CHANGE_LINK,     /* likewise, of a symbolic link */
    CHANGE_NEW_FOLDER,
};

struct verdict authorize_verdict(const struct notification *call, const struct target *target,
                                 enum change change);
/* Records a verdict. Returns 0 if it allows, else the errno for the caller. */
int authorize_record(const struct notification *call, const char *path,
                     const struct verdict *verdict);
/* Whether the caller's own call can do the write, so that the broker need not. */
bool authorize_is_direct(const struct notification *call, const struct target *target);
/* The target's folder on the host, where it is writable. The caller closes it. */
int authorize_open_parent(const struct notification *call, const struct target *target,
                          enum change change, int *parent) MUST_USE;
/* All of those in turn. Returns 0 with *parent open, or what the handler should. */
int authorize(const struct notification *call, const struct target *target, enum change change,
              int *parent) MUST_USE;
/* The kind of change that it is to move or remove what is there. */
enum change change_of_entry(mode_t mode);
/* For a path that could not be resolved, or with no obstacle one that the kernel will refuse. A
 * mask in the way is a denial, and is recorded. Returns what the handler should. */
int authorize_obstacle(const struct notification *call, const struct target *target, int obstacle)
    MUST_USE;
