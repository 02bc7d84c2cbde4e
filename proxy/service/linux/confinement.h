/* The confinement of a process that parses the network's bytes: a worker of the service, or a run's
 * proxy. It keeps its descriptors and the network, and can read /etc, the system's libraries and
 * the CA certificates. It can't open any other file, write one, run a program, signal or trace a
 * process, or leave a core dump. generate/filter.c lists the system calls that are left. */
#pragma once

#include "policy/core/record.h"

/* Confines the calling thread and those that it starts later.
 * What the kernel can't enforce goes through sink_fallback, in a sentence that starts with `who`.
 */
bool confinement_enter(const char *who, const struct sink *sink, struct error *error) MUST_USE;
/* Only the part that keeps the process's memory to itself. */
bool confinement_forbid_dumps(void) MUST_USE;
/* The same filter, for a process that needs only the descriptors that it has. It can get no other,
 * so it opens no file and makes no socket. Nor can it use poll. There is no fallback. */
bool confinement_enter_sealed(struct error *error) MUST_USE;
