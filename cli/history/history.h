/* History on the command line: `picket changes`, `picket undo`, and the end of a recorded run. */
#pragma once

#include "cli/cli.h"

struct changes_flags {
    const char *workspace;
    bool patch, json, list;
};

struct undo_flags {
    const char *workspace;
    struct strvec paths;
    bool dry_run, force;
};

// clang-format off
#define HISTORY_WORKSPACE_OPTION(type)                                                             \
    {"workspace", 0, OPTION_TEXT, offsetof(type, workspace), "FOLDER", HINT_FILE,                  \
     "Use the runs of this folder's project"}
// clang-format on

/* Each returns the exit status. */
int history_show_changes(const struct invocation *invocation);
int history_undo(const struct invocation *invocation);

/* `folder` is the subject of a NOTICE_RECORDED. */
void history_name_run(const char *folder, const char *const *command);
/* Takes the outcome of a run whose command has exited, prunes the store, and appends a line that
 * counts the changes. `folder` is "" if there was no such notice. */
void history_conclude_run(const char *folder, const struct policy *policy, const char *program,
                          struct buffer *out);
