/* A copy of the policy that a run enforces, from which `picket check` answers inside the sandbox.
 * The command can read it, so it holds only the sections that a query needs, and no password. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "policy/ruleset.h"

/* The backlog with which listen(-1, ...) asks the broker for a descriptor of the snapshots. */
#define SNAPSHOT_REQUEST 0x7069636b

/* Appends one snapshot to a series. */
void snapshot_encode(const struct ruleset *ruleset, struct buffer *out);
/* Compiles the last complete snapshot of a series. The result borrows `environment` alone. */
struct ruleset *snapshot_load(struct cursor series, const char *const *environment,
                              struct error *error);
