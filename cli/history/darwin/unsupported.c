/* macOS has no write broker, so no run is ever recorded. */
#include "cli/history/history.h"

#define NO_HISTORY "runs are recorded only on Linux, so there is nothing to %s"

int history_show_changes(const struct invocation *invocation)
{
    (void)invocation;
    return cli_error(NO_HISTORY, "show");
}

int history_undo(const struct invocation *invocation)
{
    (void)invocation;
    return cli_error(NO_HISTORY, "undo");
}

void history_name_run(const char *folder, const char *const *command)
{
    (void)folder, (void)command;
}

void history_conclude_run(const char *folder, const struct policy *policy, const char *program,
                          struct buffer *out)
{
    (void)folder, (void)policy, (void)program, (void)out;
}
