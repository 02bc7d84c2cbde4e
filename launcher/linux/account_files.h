/* An account from sssd, systemd's userdb, LDAP or nscd is looked up through a socket that the
 * sandbox can't reach. So the sandbox's /etc/passwd and /etc/group get a line for the user and the
 * primary group, if they lack one. No other ID exists in its user namespace. */
#pragma once

#include "launcher/linux/mount_args.h"

bool account_files_add(const struct mounts *mounts, struct mount_args *args, struct error *error)
    MUST_USE;
