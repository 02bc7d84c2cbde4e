/* `picket hooks uninstall`. */
#include "cli/cmd/hooks_edit.h"

const struct subcommand cmd_hooks_uninstall = HOOKS_SUBCOMMAND(
    "uninstall", "Take picket's hook out of a coding agent's settings", hooks_uninstall);
