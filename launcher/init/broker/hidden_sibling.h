/* Saving a granted file whose folder is hidden, as under defaultDenyRead, by way of a sibling such
 * as app.json.tmp. The sandbox sees the file as a mount in a made-up folder. The sibling exists on
 * the host alone, and its rename becomes a copy, since the mount would keep showing the old file.
 * The rules must grant both names. */
#pragma once

#include "launcher/init/broker/target.h"

/* For a target in a hidden folder: whether the call may create, rename or remove it even so. */
bool hidden_sibling_may_change(const struct notification *call, const struct target *target);
/* If the target is missing in the sandbox but is such a sibling on the host, makes it exist. */
void hidden_sibling_reveal(const struct notification *call, struct target *target);
/* Whether the rename puts such a sibling onto a file beside it. */
bool hidden_sibling_replaces(const struct notification *call, const struct target *from,
                             const struct target *to);
/* `folder` is the host's. Returns 0 or an errno. */
int hidden_sibling_save(int folder, const char *sibling, const char *name) MUST_USE;
