/* The sandbox's ssh is replaced by a shim, which runs the real one with more options, in two cases.
 * In `proxy` mode ssh can get out only through the proxy, but it ignores proxy variables, so it
 * needs a ProxyCommand. And ssh exits if it can't make the socket that ControlPath names, so it
 * needs a path that is the sandbox's own. Both the shim and the ProxyCommand are a copy of the
 * init. */
#pragma once

#define SSH_HELPER_FOLDER "/dev/shm/picket"
#define SSH_HELPER SSH_HELPER_FOLDER "/ssh-helper"
#define SSH_REAL_CLIENT SSH_HELPER_FOLDER "/ssh"
#define SSH_SHIM_FLAG "--ssh"
/* The shim's jobs, which follow that flag in the same word. */
#define SSH_SHIM_PROXY ",proxy"
#define SSH_SHIM_CONTROL ",control"
#define SSH_SHIM_GATEWAY ",gateway" /* it runs no ssh, and asks the gateway */

/* What the init does when it is not the first process. Returns the exit status. */
int ssh_helper_main(int argc, char **argv);
