/* `picket changes`: the listing of a run, its JSON form, and the list of runs. */
#include "cli/history/history.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/history/linux/patch.h"
#include "cli/history/linux/runs_later.h"
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#define COMMAND_SHOWN_BYTES 100

enum section {
    SECTION_NONE, /* not listed */
    SECTION_RUNS_LATER,
    SECTION_PROJECT,
    SECTION_ELSEWHERE,
    SECTION_GIT, /* only counted */
    SECTION_COUNT
};

struct listing {
    const struct project_runs *runs;
    const struct change_set *set;
    uint8_t *sections; /* of each change */
    bool colour;
    struct buffer *out;
};

static void add_time(uint64_t nanoseconds, bool for_json, struct buffer *out)
{
    time_t seconds = (time_t)(nanoseconds / NANOSECONDS);
    struct tm parts;
    char text[32] = "";
    if (for_json && gmtime_r(&seconds, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    else if (localtime_r(&seconds, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    buffer_add_text(out, text);
}

static void add_heading(const struct stored_run *run, struct buffer *out)
{
    AUTO_BUFFER struct buffer command = {0};
    struct saved_name name = journal_run_name(run->id);
    stored_run_describe(run, &command);
    bool is_long = command.size > COMMAND_SHOWN_BYTES;
    buffer_truncate(&command, COMMAND_SHOWN_BYTES);
    buffer_printf(out, "%s  ", name.text);
    add_time(run->header.started, false, out);
    buffer_add_text(out, command.size ? "  " : "");
    text_add_printable(out, buffer_text(&command));
    buffer_printf(out, "%s%s\n", is_long ? "..." : "",
                  run->live && !outcome_is_taken(run) ? "  (still going)" : "");
}

/* The members that a run has in both JSON forms, without the braces. */
static void add_run_members(const struct stored_run *run, struct buffer *out)
{
    AUTO_BUFFER struct buffer command = {0};
    struct saved_name name = journal_run_name(run->id);
    struct saved_name undone = journal_run_name(run->header.undoes);
    stored_run_describe(run, &command);
    buffer_printf(out, "\"run\":\"%s\",\"started\":\"", name.text);
    add_time(run->header.started, true, out);
    buffer_add_text(out, "\",\"command\":");
    text_add_json(out, buffer_text(&command));
    if (run->header.undoes)
        buffer_printf(out, ",\"undoes\":\"%s\"", undone.text);
    buffer_printf(out, ",\"running\":%s,\"notKept\":%" PRIu64,
                  run->live && !outcome_is_taken(run) ? "true" : "false", run->header.excluded);
}

static void add_listed_run(const struct stored_run *run, const struct change_counts *counts,
                           bool json, struct buffer *out)
{
    if (!json) {
        add_heading(run, out);
        buffer_add_text(out, "    ");
        change_counts_describe(counts, run->header.excluded, out);
        buffer_add_char(out, '\n');
        return;
    }
    buffer_add_char(out, '{');
    add_run_members(run, out);
    for (enum change_kind kind = PATH_ADDED; kind < PATH_KINDS; kind++)
        buffer_printf(out, ",\"%s\":%" PRIu64, change_kind_word(kind), counts->of[kind]);
    buffer_printf(out, ",\"insideGit\":%" PRIu64 "}", counts->in_git);
}

static int list_runs(const struct project_runs *runs, bool json)
{
    AUTO_BUFFER struct buffer out = {0};
    struct run_list list;
    struct error error;
    size_t shown = 0;
    if (!store_list(runs->store, &list, &error))
        return cli_fail(&error);
    buffer_add_text(&out, json ? "[" : list.count ? "" : "No run is recorded here.\n");
    for (size_t i = 0; i < list.count; i++) {
        STORED_RUN(run);
        struct change_counts counts;
        if (!stored_run_open(&run, runs->store, list.items[i].id, &error) ||
            !outcome_count(&run, false, &counts, &error)) {
            cli_warn("%s", error.text);
            continue;
        }
        buffer_add_text(&out, json && shown++ ? "," : "");
        add_listed_run(&run, &counts, json, &out);
        print_if_large(&out);
    }
    free(list.items);
    if (list.unreadable)
        cli_warn("%s holds %zu more, damaged or from a newer picket", runs->store, list.unreadable);
    buffer_add_text(&out, json ? "]\n" : "");
    return cli_print(&out);
}

/* A move is listed at the path that it led to. */
static bool is_listed(const struct path_change *change)
{
    return change->kind != PATH_UNCHANGED && (!change->partner || change->after_mode);
}

static uint32_t mode_of(const struct path_change *change)
{
    return change->after_mode ? change->after_mode : change->before_mode;
}

static bool will_run_later(const struct project_runs *runs, const struct path_change *change,
                           const char *path)
{
    return change->kind != PATH_REMOVED && !S_ISDIR(mode_of(change)) &&
           runs_later(path, runs->context.home);
}

static const char *type_name(uint32_t mode)
{
    return S_ISDIR(mode)   ? "folder"
           : S_ISLNK(mode) ? "symlink"
           : S_ISREG(mode) ? "file"
                           : "special";
}

static void add_json(const struct project_runs *runs, const struct stored_run *run,
                     const struct change_set *set, struct buffer *out)
{
    buffer_add_char(out, '{');
    add_run_members(run, out);
    buffer_add_text(out, ",\"changes\":[");
    for (size_t i = 0, shown = 0; i < set->count; i++) {
        const struct path_change *change = &set->items[i];
        char space[PATH_MAX], from[PATH_MAX];
        if (!is_listed(change))
            continue;
        const char *path = change_path(set, change, space);
        buffer_printf(out, "%s{\"change\":\"%s\",\"type\":\"%s\",\"path\":", shown++ ? "," : "",
                      change_kind_word(change->kind), type_name(mode_of(change)));
        text_add_json(out, path);
        if (change->partner) {
            buffer_add_text(out, ",\"from\":");
            text_add_json(out, change_path(set, change_at(set, change->partner), from));
        }
        buffer_printf(out, ",\"runsLater\":%s}",
                      will_run_later(runs, change, path) ? "true" : "false");
        print_if_large(out);
    }
    buffer_add_text(out, "]}\n");
}

static bool was_edited_too(const struct change_set *set, const struct path_change *moved)
{
    const struct file_state before = change_before(set, change_at(set, moved->partner));
    const struct file_state after = change_after(set, moved);
    return !file_state_equal(&before, &after);
}

/* As in git status, a folder stands for what came, went or moved with it. */
static bool goes_with_folder(const struct change_set *set, const struct path_change *change,
                             const char *path)
{
    const struct path_change *parent = change_at(set, change->parent);
    const struct path_change *partner = change_at(set, change->partner);
    char from[PATH_MAX];
    if (!parent || parent->kind != change->kind || change->kind == PATH_MODIFIED)
        return false;
    return !partner || (partner->parent == parent->partner && !was_edited_too(set, change) &&
                        text_equal(path_base(path), path_base(change_path(set, partner, from))));
}

static enum section section_of(const struct listing *listing, const struct path_change *change)
{
    const struct project_runs *runs = listing->runs;
    char space[PATH_MAX];
    const char *path = change_path(listing->set, change, space);
    if (!is_listed(change))
        return SECTION_NONE;
    if (will_run_later(runs, change, path))
        return SECTION_RUNS_LATER;
    if (goes_with_folder(listing->set, change, path))
        return SECTION_NONE;
    if (!path_within(path, runs->project))
        return SECTION_ELSEWHERE;
    return strstr(path + strlen(runs->project), "/.git/") ? SECTION_GIT : SECTION_PROJECT;
}

static size_t count_inside(const struct change_set *set, const struct path_change *folder)
{
    char space[PATH_MAX], inner[PATH_MAX];
    const char *path = change_path(set, folder, space);
    size_t count = 0;
    for (const struct path_change *change = folder + 1;
         change < set->items + set->count && path_within(change_path(set, change, inner), path);
         change++)
        count += change->kind == folder->kind && !S_ISDIR(mode_of(change));
    return count;
}

static void add_detail(const struct listing *listing, const struct path_change *change)
{
    uint32_t before = change->before_mode, after = change->after_mode;
    size_t inside = change->kind == PATH_MODIFIED ? 0 : count_inside(listing->set, change);
    if (inside)
        buffer_printf(listing->out, " (%zu file%s)", inside, inside == 1 ? "" : "s");
    else if (change->partner && was_edited_too(listing->set, change))
        buffer_add_text(listing->out, " (and changed)");
    if (change->kind != PATH_MODIFIED || !after)
        return;
    if ((before ^ after) & S_IFMT)
        buffer_printf(listing->out, " (was a %s, now a %s)", type_name(before), type_name(after));
    else if (before != after)
        buffer_printf(listing->out, " (mode %03o to %03o)", before & ALLPERMS, after & ALLPERMS);
    else if (!(change->flags & OUTCOME_DIFFERS))
        buffer_add_text(listing->out, " (extended attributes)");
}

static void add_change_line(const struct listing *listing, const struct path_change *change)
{
    static const char *const colours[PATH_KINDS] = {"", "\033[32m", "\033[33m", "\033[31m",
                                                    "\033[36m"};
    struct buffer *out = listing->out;
    const char *word = change_kind_word(change->kind);
    const struct path_change *partner = change_at(listing->set, change->partner);
    bool is_folder = S_ISDIR(mode_of(change));
    char space[PATH_MAX];
    buffer_printf(out, "  %s%s:%*s", listing->colour ? colours[change->kind] : "", word,
                  (int)(strlen("removed  ") - strlen(word)), "");
    if (partner) {
        project_runs_add_path(listing->runs, change_path(listing->set, partner, space), is_folder,
                              out);
        buffer_add_text(out, " -> ");
    }
    project_runs_add_path(listing->runs, change_path(listing->set, change, space), is_folder, out);
    buffer_add_text(out, listing->colour ? "\033[m" : "");
    add_detail(listing, change);
    buffer_add_char(out, '\n');
    print_if_large(out);
}

static void add_listing(const struct listing *listing, const struct stored_run *run)
{
    static const char *const titles[] = {
        [SECTION_RUNS_LATER] = "May run later, outside the sandbox",
        [SECTION_PROJECT] = "In the project",
        [SECTION_ELSEWHERE] = "Outside the project",
    };
    const struct change_set *set = listing->set;
    struct buffer *out = listing->out;
    size_t counts[SECTION_COUNT] = {0};
    for (size_t i = 0; i < set->count; i++)
        counts[listing->sections[i] = (uint8_t)section_of(listing, &set->items[i])]++;
    buffer_add_text(out, "Run ");
    add_heading(run, out);
    for (size_t section = SECTION_RUNS_LATER; section < COUNT_OF(titles); section++) {
        if (counts[section])
            buffer_printf(out, "\n%s%s:%s\n", listing->colour ? "\033[1m" : "", titles[section],
                          listing->colour ? "\033[m" : "");
        for (size_t i = 0; i < set->count; i++)
            if (listing->sections[i] == section)
                add_change_line(listing, &set->items[i]);
    }
    if (counts[SECTION_GIT])
        buffer_printf(out, "\nInside .git: %zu more, which --json lists.\n", counts[SECTION_GIT]);
    if (run->header.excluded)
        buffer_printf(out,
                      "\nNot kept: %" PRIu64 " write%s to caches, dependency folders or "
                      "history.exclude.\n",
                      run->header.excluded, run->header.excluded == 1 ? "" : "s");
    else if (counts[SECTION_NONE] == set->count)
        buffer_add_text(out, "\nEverything ended as it began.\n");
}

int history_show_changes(const struct invocation *invocation)
{
    const struct changes_flags *flags = invocation->options;
    AUTO_CHANGE_SET struct change_set set = {0};
    AUTO_BUFFER struct buffer out = {0};
    STORED_RUN(run);
    struct project_runs runs;
    struct error error;
    if (flags->patch && (flags->json || flags->list))
        return cli_error("--patch can't be used with %s", flags->json ? "--json" : "--list");
    if (flags->list && invocation->operand_count)
        return cli_error("--list shows every run, so it takes none");
    if (!project_runs_find(&runs, flags->workspace, &error))
        return cli_fail(&error);
    if (flags->list)
        return list_runs(&runs, flags->json);
    if (!project_runs_open(&runs, invocation, &run, &error) || !change_set_load(&set, &run, &error))
        return cli_fail(&error);
    bool colour = isatty(STDOUT_FILENO) && !context_variable(&runs.context, "NO_COLOR") &&
                  !text_equal(context_variable(&runs.context, "TERM"), "dumb");
    if (flags->patch)
        return patch_print(&runs, &run, &set, colour);
    AUTO_FREE uint8_t *sections = allocate(set.count + 1, &error);
    if (!sections)
        return cli_fail(&error);
    if (flags->json)
        add_json(&runs, &run, &set, &out);
    else
        add_listing(&(struct listing){&runs, &set, sections, colour, &out}, &run);
    return cli_print(&out);
}
