/* `picket --codex-pre-tool-use`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_codex = HOOK_SUBCOMMAND("--codex-pre-tool-use", "Codex");
