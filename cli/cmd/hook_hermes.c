/* `picket --hermes-pre-tool-use`. */
#include "cli/cmd/serve.h"

const struct subcommand cmd_hook_hermes = HOOK_SUBCOMMAND("--hermes-pre-tool-use", "Hermes");
