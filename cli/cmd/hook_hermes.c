/* `picket --hermes-pre-tool-use`. */
#include "cli/cmd/hook_main.h"

const struct subcommand cmd_hook_hermes = HOOK_SUBCOMMAND("--hermes-pre-tool-use", "Hermes");
