/* Reads a file in the format of /etc/hosts. */
#pragma once

#include "policy/net/host.h"

#define HOSTS_FILE "/etc/hosts"

/* Returns false to stop the reading. `name` is in canonical form. */
typedef bool hosts_visitor(void *context, const char *name, const struct address *address);

/* Calls `visit` for each name of each line, and skips what is malformed, as the C library does. A
 * file that is missing or closed to this user is empty. False if the file can't be read or is over
 * 60 MiB, or if `visit` returned false. */
bool hosts_entries_read(const char *path, hosts_visitor *visit, void *context) MUST_USE;
/* Whether this is one of the entries that the system's installer writes for a machine called `own`.
 * Nobody chose those, so they don't show that a name is meant to lead to this host. */
bool hosts_name_is_own(const char *own, const char *name);
