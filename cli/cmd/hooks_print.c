/* `picket hooks print`. */
#include "cli/cmd/hooks_edit.h"

const struct subcommand cmd_hooks_print = HOOKS_SUBCOMMAND(
    "print", "Print the settings that give a coding agent picket's hook", hooks_print);
