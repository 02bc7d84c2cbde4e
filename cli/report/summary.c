#include "cli/report/summary.h"

#include "base/path.h"
#include "base/text.h"
#include "cli/grant_flags.h"
#include "policy/fs/fs_rules.h"
#include "policy/fs/git_checkout.h"
#include "policy/load/discover.h"
#include "policy/suggest.h"
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SHOWN 6
#define MAX_SHOWN_BRIEFLY 3

struct summary {
    const struct ruleset *ruleset;
    const struct denial *shown[MAX_SHOWN];
    size_t count;
    struct buffer *out;
};

static bool outranks(const struct denial *a, const struct denial *b)
{
    return a->relevance != b->relevance ? a->relevance > b->relevance : a->latest > b->latest;
}

/* Noise is shown only when there is nothing else. */
static void choose_denials(struct summary *summary, const struct denial_counts *counts)
{
    const struct denial *end = counts->items + counts->count;
    for (const struct denial *denial = counts->items; denial < end; denial++) {
        size_t ahead = 0;
        bool hidden = false;
        for (const struct denial *other = counts->items; other < end; other++) {
            ahead += outranks(other, denial);
            hidden |= denial->relevance == DENIAL_NOISE && other->relevance != DENIAL_NOISE;
        }
        if (!hidden && ahead < MAX_SHOWN && summary->count < MAX_SHOWN)
            summary->shown[summary->count++] = denial;
    }
}

static const char *verb_of(const struct denial *denial)
{
    static const char *const verbs[KIND_LAST + 1] = {
        [KIND_URL] = "reach",    [KIND_READ] = "read",     [KIND_WRITE] = "write",
        [KIND_COMMAND] = "run",  [KIND_ENV] = "see",       [KIND_SOCKET] = "use",
        [KIND_REQUEST] = "send", [KIND_PACKAGE] = "fetch", [KIND_GIT] = "run"};
    return denial->grant == GRANT_GIT_CONFIG ? "set" : verbs[denial->kind];
}

static void list_denials(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        const struct denial *denial = summary->shown[i];
        buffer_printf(summary->out, "  %-5s %s (%s)", verb_of(denial), denial->subject,
                      denial->rule);
        if (denial->count > 1)
            buffer_printf(summary->out, ", and %" PRIu64 " more like it", denial->count - 1);
        buffer_add_char(summary->out, '\n');
        if (!denial->value[0] && denial->advice[0] && denial->relevance != DENIAL_NOISE &&
            !denial->left_by_git)
            buffer_printf(summary->out, "        %s\n", denial->advice);
    }
}

static void name_writable(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        const struct denial *denial = summary->shown[i];
        if (denial->kind == KIND_WRITE && denial->relevance != DENIAL_NOISE &&
            denial->grant != GRANT_GIT_CONFIG) {
            suggest_describe_writable(summary->ruleset, false, summary->out);
            buffer_add_char(summary->out, '\n');
            return;
        }
    }
}

static bool list_commands(const struct summary *summary, enum denial_relevance relevance,
                          const char *heading)
{
    bool any = false;
    for (size_t i = 0; i < summary->count; i++) {
        AUTO_BUFFER struct buffer command = {0};
        const struct denial *denial = summary->shown[i];
        if (denial->relevance != relevance || !denial->value[0] || denial->needs_workspace ||
            denial->left_by_git)
            continue;
        suggest_command(summary->ruleset, denial->grant, denial->value, &command);
        buffer_printf(summary->out, "%s  ", any ? "" : heading);
        text_add_line(summary->out, "", buffer_text(&command));
        any = true;
    }
    return any;
}

static void add_word(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer word = {0};
    text_add_shell(&word, text);
    text_add_printable(out, buffer_text(&word));
    out->failed |= word.failed;
}

/* `picket allow` stores its grant in the project's policy, which a run with -t doesn't read. */
void summary_explain_template(const struct ruleset *ruleset, struct buffer *out)
{
    char path[PATH_MAX];
    const struct policy_source *source = suggest_source(ruleset);
    if (!source || source->kind != SOURCE_TEMPLATE || !suggest_can_store(ruleset))
        return;
    if (!discover_project(ruleset->context.cwd, path)) {
        buffer_printf(out, "Then run it without `-t %s`: the new policy file extends that.\n",
                      source->name);
        return;
    }
    buffer_add_text(out, "Then add `-s ");
    add_word(out, path);
    buffer_printf(out, "`: `-t %s` alone skips that file.\n", source->name);
}

static void explain_workspace(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        if (!summary->shown[i]->needs_workspace)
            continue;
        buffer_add_text(
            summary->out,
            "Relative grants start at the working directory. To start them at the project's root, "
            "put\n"
            "\"workspace\": \"project\" in the policy, or run picket with --workspace ");
        add_word(summary->out, summary->ruleset->filesystem->project);
        buffer_add_char(summary->out, '\n');
        return;
    }
}

static bool is_leftover(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && !git_is_listed_above(AT_FDCWD, path, path);
}

/* Lists the files that git left as they were, either those that it tracks or the others. Returns
 * how many there are. */
static size_t list_left_by_git(const struct denial_counts *counts, const struct ruleset *ruleset,
                               bool tracked, struct buffer *paths)
{
    const char *here = grant_flags_folder(&ruleset->context);
    size_t count = 0;
    for (const struct denial *denial = counts->items; denial < counts->items + counts->count;
         denial++) {
        if (!denial->left_by_git || is_leftover(denial->identity) == tracked ||
            count++ >= MAX_SHOWN)
            continue;
        const char *path = denial->identity;
        bool below = here[1] && path_within(path, here) && path[strlen(here)];
        buffer_add_char(paths, ' ');
        add_word(paths, below ? path + strlen(here) + 1 : path);
    }
    return count;
}

/* git goes on after a file that it can't replace or remove, so its index has the new state and the
 * work tree the old one. */
static void explain_checkout(const struct denial_counts *counts, const struct ruleset *ruleset,
                             const char *program, struct buffer *out)
{
    static const char more[] = " and more (see `git status`)";
    AUTO_BUFFER struct buffer stale = {0};
    AUTO_BUFFER struct buffer leftover = {0};
    size_t count = list_left_by_git(counts, ruleset, true, &stale);
    if (count) {
        text_add_printable(out, program);
        buffer_printf(out,
                      ": git couldn't update%s%s; the work tree is as it was there.\n"
                      "To finish, read the change and take it, outside the sandbox:\n"
                      "  git diff -aR --%s\n  git restore --%s\n",
                      buffer_text(&stale), count > MAX_SHOWN ? more : "", buffer_text(&stale),
                      buffer_text(&stale));
    }
    if ((count = list_left_by_git(counts, ruleset, false, &leftover))) {
        text_add_printable(out, program);
        buffer_printf(out,
                      ": git couldn't remove%s%s, which it doesn't track here.\n"
                      "If you switched branches, git won't switch back until you move that away, "
                      "outside the sandbox.\n",
                      buffer_text(&leftover), count > MAX_SHOWN ? more : "");
        if (strstr(buffer_text(&leftover), "fence.json"))
            buffer_add_text(out, "To keep the policy in force instead, stage it with `git add`.\n");
    }
    out->failed |= stale.failed || leftover.failed;
}

void summary_describe(const struct denial_counts *counts, const struct ruleset *ruleset,
                      const char *program, struct buffer *out)
{
    struct summary summary = {.ruleset = ruleset, .out = out};
    choose_denials(&summary, counts);
    if (!summary.count)
        return;
    text_add_printable(out, program);
    buffer_add_text(out, summary.shown[0]->relevance == DENIAL_NOISE
                             ? ": probably not the cause, but the sandbox didn't let the command\n"
                             : ": the sandbox didn't let the command\n");
    list_denials(&summary);
    if (counts->count + counts->evicted > summary.count)
        buffer_printf(out, "  and %" PRIu64 " more; -m shows all\n",
                      counts->count + counts->evicted - summary.count);
    name_writable(&summary);
    explain_workspace(&summary);
    bool any = list_commands(&summary, DENIAL_UNLISTED,
                             suggest_can_store(ruleset) ? "To allow it, run:\n" : "To allow it:\n");
    any |= list_commands(&summary, DENIAL_DELIBERATE,
                         "To override a deny rule, if you trust the command, run:\n");
    if (any)
        summary_explain_template(ruleset, out);
    if (any && !suggest_source(ruleset) && suggest_can_store(ruleset))
        buffer_add_text(out, "Or start from a policy for this project's tools: "
                             "picket config init --project\n");
    explain_checkout(counts, ruleset, program, out);
}

/* Only a git key comes with its grant. The command did without the rest, and what a postinstall
 * tried in secret is nothing to offer. */
void summary_describe_briefly(const struct denial_counts *counts, const struct ruleset *ruleset,
                              const char *program, struct buffer *out)
{
    struct summary keys = {.ruleset = ruleset, .out = out};
    size_t count = 0;
    for (const struct denial *denial = counts->items; denial < counts->items + counts->count;
         denial++) {
        if (denial->weight != DENIAL_ALARMING || denial->left_by_git)
            continue;
        if (denial->grant == GRANT_GIT_CONFIG && keys.count < MAX_SHOWN)
            keys.shown[keys.count++] = denial;
        if (!count)
            text_add_printable(out, program);
        if (count < MAX_SHOWN_BRIEFLY)
            buffer_printf(out, "%s%s %s",
                          count ? ", " : ": the command succeeded, but the sandbox didn't let it ",
                          verb_of(denial), denial->subject);
        count++;
    }
    if (count > MAX_SHOWN_BRIEFLY)
        buffer_printf(out, ", and %zu more; `picket log` shows all", count - MAX_SHOWN_BRIEFLY);
    if (count)
        buffer_add_char(out, '\n');
    if (list_commands(&keys, DENIAL_DELIBERATE,
                      "To let it set the key, if you trust the command, run:\n"))
        summary_explain_template(ruleset, out);
    explain_checkout(counts, ruleset, program, out);
}
