/* The sink of a run that a program spawned. Records go to the audit log; denials and warnings go to
 * the program's callbacks. The caller owns the struct, which borrows the ruleset and the
 * command. */
#pragma once

#include "lib/objects.h"
#include "policy/audit/audit_writer.h"

struct notifier {
    struct sink sink;
    const struct ruleset *ruleset;
    const picket_command *command;
    struct audit_writer audit_writer;
};

void notifier_open(struct notifier *notifier, const struct ruleset *ruleset,
                   const picket_command *command);
void notifier_close(struct notifier *notifier);
