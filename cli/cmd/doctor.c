/* `picket doctor`: whether this host can run a sandbox, and what to do if not. */
#include "cli/cli.h"
#include "launcher/features.h"

static int doctor(const struct invocation *invocation)
{
    AUTO_BUFFER struct buffer out = {0};
    (void)invocation;
    bool usable = features_describe(&out);
    return cli_print(&out) || !usable;
}

const struct subcommand cmd_doctor = {
    .name = "doctor",
    .summary = "Try each step of setting up a sandbox, and say how to fix what fails",
    .run = doctor,
};
