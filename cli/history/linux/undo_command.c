/* `picket undo`: reads its paths, and says what was done. */
#include "cli/history/history.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "cli/grant_flags.h"
#include "cli/history/linux/project_runs.h"
#include "launcher/history/linux/undo.h"
#include "launcher/history/plan.h"
#include "policy/fs/fs_set.h"
#include <inttypes.h>

struct undo_report {
    const struct project_runs *runs;
    bool dry_run;
    size_t restored, removed, left, spared, kept_for_git;
    bool force_helps, left_index;
    struct buffer out;
};

static bool is_in_set(const struct change_set *set, const char *path)
{
    char space[PATH_MAX];
    for (size_t i = 0; i < set->count; i++)
        if (path_within(change_path(set, &set->items[i], space), path))
            return true;
    return false;
}

/* The run may have put a symlink where a folder was, so the path as written is tried first. */
static bool resolve_paths(const struct project_runs *runs, const struct stored_run *run,
                          const struct strvec *given, struct strvec *paths, struct error *error)
{
    AUTO_CHANGE_SET struct change_set set = {0};
    if (given->count && !change_set_load(&set, run, error))
        return false;
    for (size_t i = 0; i < given->count; i++) {
        char path[PATH_MAX], resolved[PATH_MAX];
        if (!*given->items[i])
            return fail(error, "--path is empty; name a file or a folder");
        if (!context_expand_from(&runs->context, grant_flags_folder(&runs->context),
                                 given->items[i], path, error))
            return fail_within(error, "--path");
        path_resolve(path, NULL, resolved);
        path_clean(path);
        const char *found = is_in_set(&set, path)       ? path
                            : is_in_set(&set, resolved) ? resolved
                                                        : NULL;
        if (!found)
            return fail(error, "the run changed nothing at %s that was kept", path);
        strvec_add(paths, found);
    }
    return !paths->failed || fail_memory(error);
}

static const char *const reasons[] = {
    [UNDO_CHANGED_SINCE] = "it has changed since",
    [UNDO_NO_FOLDER] = "its folder is no longer there",
    [UNDO_MOVED_AND_CHANGED] = "the run moved it, and it has changed since",
    [UNDO_NO_WAY_BACK] = "it can't go back to where the run found it",
    [UNDO_NOT_EMPTY] = "it holds files that stay",
};

static void on_step(void *context, const struct undo *undo, const struct undo_step *step)
{
    struct undo_report *report = context;
    const struct path_change *change = undo_change_of(undo, step);
    char space[PATH_MAX];
    struct buffer *out = &report->out;
    bool left = step->action == UNDO_LEAVE;
    if (step->kept_for_git) {
        report->kept_for_git += !S_ISDIR(step->now_mode);
        return;
    }
    if (step->action == UNDO_NOTHING) {
        report->spared += change->kind != PATH_UNCHANGED;
        return;
    }
    ++*(left ? &report->left : change->before_mode ? &report->restored : &report->removed);
    report->force_helps |= left && !step->error;
    report->left_index |= left && text_ends(change_path(undo->set, change, space), "/.git/index");
    if (!left && !report->dry_run)
        return;
    buffer_add_text(out, left ? "left alone: " : change->before_mode ? "restore: " : "remove: ");
    project_runs_add_path(report->runs, change_path(undo->set, change, space),
                          S_ISDIR(step->now_mode ? step->now_mode : change->before_mode), out);
    if (left)
        buffer_printf(out, " (%s)",
                      step->why == UNDO_FAILED ? strerror(step->error) : reasons[step->why]);
    if (left && step->staged) {
        AUTO_FREE char *staged = undo_staging_path(undo, step);
        buffer_add_text(out, "; its file waits at ");
        if (staged)
            project_runs_add_path(report->runs, staged, false, out);
        out->failed |= !staged;
    }
    buffer_add_char(out, '\n');
    print_if_large(out);
}

/* The outcome is what lets the undo be undone later. */
static void conclude_own_run(const char *store, uint32_t id)
{
    STORED_RUN(own);
    struct change_counts counts;
    struct error error;
    if (id &&
        !(stored_run_open(&own, store, id, &error) && outcome_count(&own, true, &counts, &error)))
        cli_warn("%s", error.text);
}

static void add_conclusion(struct undo_report *report, const struct stored_run *run, uint32_t own,
                           const char *program)
{
    struct saved_name name = journal_run_name(run->id), own_name = journal_run_name(own);
    struct buffer *out = &report->out;
    if (!report->restored && !report->removed && !report->left)
        buffer_printf(out, "Run %s has nothing %sto undo.\n", name.text, own ? "more " : "");
    else
        buffer_printf(out, "%s run %s: %zu restored, %zu removed, %zu left alone.\n",
                      report->dry_run ? "Would undo" : "Undid", name.text, report->restored,
                      report->removed, report->left);
    if (run->header.excluded)
        buffer_printf(out, "Its %" PRIu64 " write%s to excluded folders can't be undone.\n",
                      run->header.excluded, run->header.excluded == 1 ? "" : "s");
    if (report->kept_for_git)
        buffer_printf(out,
                      "Kept %zu of git's own files, which later work in the repository may need.\n",
                      report->kept_for_git);
    if (report->left_index)
        buffer_add_text(out, "The run's changes may still be staged; `git reset` unstages all.\n");
    if (report->spared) {
        buffer_printf(out, "Kept %zu change%s to an agent's own state. To put that back too, run: ",
                      report->spared, report->spared == 1 ? "" : "s");
        text_add_printable(out, program);
        buffer_printf(out, " undo %s --path /\n", name.text);
    }
    if (report->force_helps) {
        buffer_add_text(out, "To put back what has changed since, too, run: ");
        text_add_printable(out, program);
        buffer_printf(out, " undo %s --force\n", name.text);
    }
    if (own) {
        buffer_add_text(out, "To take this back, run: ");
        text_add_printable(out, program);
        buffer_printf(out, " undo %s\n", own_name.text);
    }
}

int history_undo(const struct invocation *invocation)
{
    const struct undo_flags *flags = invocation->options;
    AUTO_STRVEC struct strvec paths = {0};
    STORED_RUN(run);
    struct project_runs runs;
    struct undo_report report = {&runs, flags->dry_run};
    struct fs_rules agent_state = {0};
    struct error error;
    uint32_t own;
    umask(077); /* what is restored gets its own mode afterwards */
    if (!project_runs_find(&runs, flags->workspace, &error) ||
        !project_runs_open(&runs, invocation, &run, &error) ||
        !resolve_paths(&runs, &run, &flags->paths, &paths, &error))
        return cli_fail(&error);
    const struct undo_options options = {&paths, flags->force, flags->dry_run,
                                         paths.count || run.header.undoes ? NULL : &agent_state,
                                         runs.project};
    bool ok = history_agent_state(&runs.context, &agent_state, &error) &&
              undo_run(runs.store, &run, &options, on_step, &report, &own, &error);
    fs_set_release(&agent_state);
    if (!ok)
        return cli_fail(&error);
    conclude_own_run(runs.store, own);
    report.force_helps &= !flags->force;
    add_conclusion(&report, &run, own, invocation->program);
    int status = cli_print(&report.out);
    buffer_free(&report.out);
    return status || report.left;
}
