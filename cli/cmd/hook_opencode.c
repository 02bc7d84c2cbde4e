/* `picket --opencode-pre-tool-use`. */
#include "cli/cmd/serve.h"

const struct subcommand cmd_hook_opencode = HOOK_SUBCOMMAND("--opencode-pre-tool-use", "OpenCode");
