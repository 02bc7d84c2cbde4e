/* Adds the files that OpenSSH needs in order to work in the sandbox: copies of root's configuration
 * files, and in proxy mode the shim that launcher/init/protocol/ssh_helper.h describes. */
#pragma once

#include "launcher/linux/mount_args.h"
#include "policy/ruleset.h"

/* Call once the resolved `mounts` have been added to `args`, and before mount_args_seal. */
bool ssh_files_add(const struct ruleset *ruleset, const struct mounts *mounts,
                   struct mount_args *args, struct error *error) MUST_USE;
