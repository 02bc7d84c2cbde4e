/* `picket --windsurf-hook`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_windsurf = HOOK_SUBCOMMAND("--windsurf-hook", "Windsurf");
