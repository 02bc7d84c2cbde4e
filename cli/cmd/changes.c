/* `picket changes`: shows what a recorded run changed. */
#include "cli/history/history.h"

#define AT(member) offsetof(struct changes_flags, member)

static const struct option_spec option_table[] = {
    {"patch", 0, OPTION_FLAG, AT(patch), .help = "Print a diff for `git apply`"},
    {"json", 0, OPTION_FLAG, AT(json), .help = "Print JSON"},
    {"list", 0, OPTION_FLAG, AT(list), .help = "List this project's recorded runs"},
    HISTORY_WORKSPACE_OPTION(struct changes_flags),
};

const struct subcommand cmd_changes = {
    .name = "changes",
    .operands = "[RUN]",
    .summary = "Show what the last recorded run of this project, or RUN, changed",
    SUBCOMMAND_OPTIONS(option_table, struct changes_flags),
    .run = history_show_changes,
};
