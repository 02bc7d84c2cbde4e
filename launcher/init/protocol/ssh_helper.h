/* In `proxy` mode ssh can get out only through the proxy, but it ignores proxy variables. So the
 * sandbox's ssh is replaced by a shim, which runs the real one with a ProxyCommand. Both the shim
 * and that command are a copy of the init. */
#pragma once

#define SSH_HELPER_FOLDER "/dev/shm/picket"
#define SSH_HELPER SSH_HELPER_FOLDER "/ssh-helper"
#define SSH_REAL_CLIENT SSH_HELPER_FOLDER "/ssh"
#define SSH_SHIM_FLAG "--ssh"

/* What the init does when it is not the first process. Returns the exit status. */
int ssh_helper_main(int argc, char **argv);
