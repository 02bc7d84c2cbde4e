/* `picket --codex-pre-tool-use`. */
#include "cli/cmd/serve.h"

const struct subcommand cmd_hook_codex = HOOK_SUBCOMMAND("--codex-pre-tool-use", "Codex");
