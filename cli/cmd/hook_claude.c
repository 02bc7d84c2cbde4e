/* `picket --claude-pre-tool-use`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_claude = HOOK_SUBCOMMAND("--claude-pre-tool-use", "Claude Code");
