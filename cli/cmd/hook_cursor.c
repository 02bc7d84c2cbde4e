/* `picket --cursor-pre-tool-use`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_cursor = HOOK_SUBCOMMAND("--cursor-pre-tool-use", "Cursor");
