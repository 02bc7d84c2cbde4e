/* The stages of confine_new that enforce the command and ssh rules, and that let OpenSSH work. */
#pragma once

#include "launcher/linux/confine_parts.h"

/* Sets LOCKDOWN_TRAPS_EXEC, or else masks the denied programs. Comes before the mounts are settled.
 */
bool confine_plan_exec(struct confine *confine, struct error *error) MUST_USE;
/* For exec_checker_new, under LOCKDOWN_TRAPS_EXEC. */
void confine_encode_exec(const struct confine *confine, struct buffer *out);
/* Adds to bubblewrap's arguments. Comes after the mounts, and before any is made read-only. */
bool confine_provide_ssh(struct confine *confine, struct error *error) MUST_USE;
