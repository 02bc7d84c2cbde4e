/* `picket hooks print`. */
#include "cli/cmd/manage.h"

const struct subcommand cmd_hooks_print = MANAGE_SUBCOMMAND(
    "print", "Print the settings that give a coding agent picket's hook", manage_print);
