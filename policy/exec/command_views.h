/* The names by which one command is known: `node /x/npm-cli.js publish` is `npm publish` too, and
 * `git-push` is `git push`. Views borrow the words, and whatever else they need comes from the
 * arena. Uses libc alone. */
#pragma once

#include "policy/exec/command_check.h"
#include "policy/exec/command_pattern.h"

#define COMMAND_MAX_VIEWS 24

struct command_views {
    struct command_view items[COMMAND_MAX_VIEWS];
    size_t count;
    bool failed; /* out of memory, or interpreters nested past the limit */
};

void views_of_command(struct command_views *views, struct arena *arena,
                      const struct shell_command *command);
/* `command` holds the call's arguments. */
void views_of_exec(struct command_views *views, struct arena *arena,
                   const struct shell_command *command, const struct command_exec *exec);
/* The view's words, quoted for a shell. False if they had to be cut. */
bool view_format(const struct command_view *view, char out[COMMAND_TEXT_SIZE]);
