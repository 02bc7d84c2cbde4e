/* `picket undo`: puts back what a recorded run changed. */
#include "cli/history/history.h"

#define AT(member) offsetof(struct undo_flags, member)

static const struct option_spec option_table[] = {
    {"path", 0, OPTION_LIST, AT(paths), "PATH", HINT_FILE, "Restore only this file or folder"},
    {"dry-run", 0, OPTION_FLAG, AT(dry_run), .help = "Say what would be done, and do nothing"},
    {"force", 0, OPTION_FLAG, AT(force),
     .help = "Also restore paths that have changed since the run"},
    HISTORY_WORKSPACE_OPTION(struct undo_flags),
};

const struct subcommand cmd_undo = {
    .name = "undo",
    .operands = "[RUN]",
    .summary = "Undo the last recorded run of this project, or RUN",
    SUBCOMMAND_OPTIONS(option_table, struct undo_flags),
    .run = history_undo,
};
