#include "policy/exec/command_steps.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/command_views.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

static const struct {
    const char *programs;
    const char *commands; /* NULL for all */
    const char *steps;
} callers[] = {
    {"git", "stash", "reset clean checkout"},
    {"git", "pull", "fetch merge rebase"},
    {"git", "worktree", "branch checkout reset"},
    {"git", "bisect bisect--helper", "checkout reset"},
    {"git", "cherry-pick revert", "commit reset"},
    {"git", "merge", "reset stash"},
    {"git", "rebase", "checkout commit merge reset stash"},
    {"git", "submodule--helper", "checkout clone fetch merge rebase"},
    {"uv pip# bundle bundler", NULL, "reset"},
    {"pre-commit pre_commit", NULL, "checkout"},
    {"lint-staged lint-staged.js", NULL, "checkout reset"},
};

/* Whether the caller's arguments name the git command, as in `git submodule foreach git merge` or
 * `uv run git reset`. Then the user asked for it, and it is not an internal step. */
static bool spells_out(const struct shell_command *caller, const char *step)
{
    bool after_git = false;
    for (size_t i = 1; i < caller->count; i++) {
        if (after_git && text_equal(caller->words[i].text, step))
            return true;
        after_git |= text_equal(path_base(caller->words[i].text), "git");
    }
    return false;
}

static bool takes_step(const struct command_view *caller, const char *step)
{
    const char *command = view_subcommand(caller);
    /* `bundle exec` loads the user's program into its own process. */
    if (word_listed("exec exe ex e", command))
        return false;
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        if (word_listed(callers[i].programs, caller->name) && word_listed(callers[i].steps, step) &&
            (!callers[i].commands || word_listed(callers[i].commands, command)))
            return true;
    return false;
}

enum command_step command_step_of(const char *const *caller, const struct command_view *view)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    struct command_views views;
    if (!caller || !text_equal(view->name, "git"))
        return STEP_NONE;
    const char *step = view_subcommand(view);
    shell_script_add_words(&script, caller);
    if (!script.count || spells_out(script.commands, step))
        return STEP_NONE;
    views_of_command(&views, &script.arena, script.commands);
    for (size_t i = 0; i < views.count; i++)
        if (takes_step(&views.items[i], step))
            return !i && text_equal(views.items[i].name, "git") ? STEP_OF_GIT : STEP_OF_TOOL;
    return STEP_NONE;
}
