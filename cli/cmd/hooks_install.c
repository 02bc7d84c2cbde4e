/* `picket hooks install`. */
#include "cli/cmd/manage.h"

const struct subcommand cmd_hooks_install =
    MANAGE_SUBCOMMAND("install", "Make a coding agent's tools follow the policy", manage_install);
