/* `picket hooks install`. */
#include "cli/cmd/hooks_edit.h"

const struct subcommand cmd_hooks_install =
    HOOKS_SUBCOMMAND("install", "Make a coding agent's tools follow the policy", hooks_install);
