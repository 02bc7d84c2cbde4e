/* `picket --opencode-pre-tool-use`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_opencode = HOOK_SUBCOMMAND("--opencode-pre-tool-use", "OpenCode");
