/* `picket hooks uninstall`. */
#include "cli/cmd/manage.h"

const struct subcommand cmd_hooks_uninstall = MANAGE_SUBCOMMAND(
    "uninstall", "Take picket's hook out of a coding agent's settings", manage_uninstall);
