#include "cli/history/linux/project_runs.h"

#include "base/path.h"
#include "base/path_resolve.h"
#include "base/text.h"
#include "cli/grant_flags.h"
#include "launcher/history/plan.h"
#include "policy/project.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define LARGE_OUTPUT 65536

bool project_runs_find(struct project_runs *runs, const char *workspace, struct error *error)
{
    char spelled[PATH_MAX];
    if (!grant_flags_context(workspace, &runs->context, error) ||
        !history_store_find(&runs->context, spelled, error))
        return false;
    project_root(&runs->context, runs->project);
    path_resolve(spelled, NULL, runs->store);
    return true;
}

static bool find_last_run(const struct project_runs *runs, const char *program, uint32_t *id,
                          struct error *error)
{
    struct run_list list;
    if (!store_list(runs->store, &list, error))
        return false;
    AUTO_FREE struct run_heading *items = list.items;
    if (list.unreadable)
        return fail(
            error,
            "a run in %s is damaged or from a newer picket, and may be the last; name a run "
            "from `%s changes --list`",
            runs->store, program);
    if (!list.count)
        return fail(error,
                    "no recorded run has changed anything in %s; record one with `%s --record`",
                    runs->project, program);
    *id = items->header.undoes && !items->header.whole && !items->live ? items->header.undoes
                                                                       : items->id;
    return true;
}

bool project_runs_open(const struct project_runs *runs, const struct invocation *invocation,
                       struct stored_run *run, struct error *error)
{
    char name[RUN_ID_DIGITS + 2] = "";
    uint32_t id;
    if (invocation->operand_count > 1)
        return fail(error, "name at most one run; see `%s %s --help`", invocation->program,
                    invocation->subcommand->name);
    if (!invocation->operand_count)
        return find_last_run(runs, invocation->program, &id, error) &&
               stored_run_open(run, runs->store, id, error);
    const char *given = invocation->operands[0];
    for (size_t i = 0; given[i] && i < sizeof name - 1; i++)
        name[i] = (char)tolower((unsigned char)given[i]);
    bool well_formed = journal_parse_run(name, &id);
    if (well_formed && stored_run_open(run, runs->store, id, error))
        return true;
    if (well_formed && error->code != ENOENT)
        return false;
    bool means_path = text_equal(invocation->subcommand->name, "undo") && access(given, F_OK) == 0;
    return fail(error, "%s has no recorded run \"%.80s\"; see `%s changes --list`%s", runs->project,
                given, invocation->program, means_path ? ", or name a path with --path" : "");
}

void project_runs_add_path(const struct project_runs *runs, const char *path, bool is_folder,
                           struct buffer *out)
{
    const char *home = runs->context.home;
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, grant_flags_folder(&runs->context));
    if (path_within(path, runs->project) && path_within(folder, runs->project)) {
        size_t start = out->size;
        while (!path_within(path, folder) && path_up(folder))
            buffer_add_text(out, "../");
        path += strlen(folder);
        path += *path == '/';
        if (!*path && out->size == start)
            buffer_add_text(out, "./");
    } else if (home[0] && home[1] && path_within(path, home)) {
        buffer_add_text(out, path[strlen(home)] ? "~" : "~/");
        path += strlen(home);
    }
    text_add_printable(out, path);
    if (is_folder && *path && !text_ends(path, "/"))
        buffer_add_char(out, '/');
}

const char *change_kind_word(enum change_kind kind)
{
    static const char *const words[PATH_KINDS] = {"unchanged", "added", "changed", "removed",
                                                  "moved"};
    return words[kind];
}

void change_counts_describe(const struct change_counts *counts, uint64_t excluded,
                            struct buffer *out)
{
    size_t start = out->size;
    for (enum change_kind kind = PATH_ADDED; kind < PATH_KINDS; kind++)
        if (counts->of[kind])
            buffer_printf(out, "%s%" PRIu64 " %s", out->size > start ? ", " : "", counts->of[kind],
                          change_kind_word(kind));
    if (counts->in_git)
        buffer_printf(out, "%s%" PRIu64 " inside .git", out->size > start ? ", " : "",
                      counts->in_git);
    if (excluded)
        buffer_printf(out, "%s%" PRIu64 " write%s not kept", out->size > start ? ", " : "",
                      excluded, excluded == 1 ? "" : "s");
    if (out->size == start)
        buffer_add_text(out, "no changes");
}

void stored_run_describe(const struct stored_run *run, struct buffer *out)
{
    struct saved_name undone = journal_run_name(run->header.undoes);
    if (run->header.undoes)
        buffer_printf(out, "undo %s", undone.text);
    else
        stored_run_command(run, out);
}

/* After a failure, `failed` makes the last cli_print fail too. */
void print_if_large(struct buffer *out)
{
    if (out->size < LARGE_OUTPUT || out->failed)
        return;
    bool failed = cli_print(out) != 0;
    buffer_truncate(out, 0);
    out->failed = failed;
}
