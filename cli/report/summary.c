#include "cli/report/summary.h"

#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/suggest.h"
#include <inttypes.h>

#define MAX_SHOWN 6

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

static void list_denials(const struct summary *summary)
{
    static const char *const verbs[] = {
        [KIND_URL] = "reach", [KIND_READ] = "read", [KIND_WRITE] = "write", [KIND_COMMAND] = "run"};
    for (size_t i = 0; i < summary->count; i++) {
        const struct denial *denial = summary->shown[i];
        buffer_printf(summary->out, "  %-5s %s (%s)", verbs[denial->kind], denial->subject,
                      denial->rule);
        if (denial->count > 1)
            buffer_printf(summary->out, ", and %" PRIu64 " more like it", denial->count - 1);
        buffer_add_char(summary->out, '\n');
        if (!denial->value[0] && denial->advice[0] && denial->relevance != DENIAL_NOISE)
            buffer_printf(summary->out, "        %s\n", denial->advice);
    }
}

static void name_writable(const struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        if (summary->shown[i]->kind == KIND_WRITE && summary->shown[i]->relevance != DENIAL_NOISE) {
            suggest_describe_writable(summary->ruleset, summary->out);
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
        if (denial->relevance != relevance || !denial->value[0])
            continue;
        suggest_command(summary->ruleset, denial->grant, denial->value, &command);
        buffer_printf(summary->out, "%s  ", any ? "" : heading);
        text_add_printable(summary->out, buffer_text(&command));
        buffer_add_char(summary->out, '\n');
        any = true;
    }
    return any;
}

/* `picket allow` stores its grant in the project's policy, which a run with -t doesn't read. */
static void explain_template(const struct ruleset *ruleset, struct buffer *out)
{
    char path[PATH_MAX];
    const struct policy_source *source = suggest_source(ruleset);
    if (!source || source->kind != SOURCE_TEMPLATE || !suggest_can_store(ruleset))
        return;
    if (!discover_project(&ruleset->context, path)) {
        buffer_printf(out, "Then run it without `-t %s`: the new policy file extends that.\n",
                      source->name);
        return;
    }
    AUTO_BUFFER struct buffer word = {0};
    text_add_shell(&word, path);
    buffer_add_text(out, "Then add `-s ");
    text_add_printable(out, buffer_text(&word));
    buffer_printf(out, "`: `-t %s` alone skips that file.\n", source->name);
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
    bool any = list_commands(&summary, DENIAL_UNLISTED, "To allow what you expected of it:\n");
    any |= list_commands(&summary, DENIAL_DELIBERATE,
                         "To make an exception to a rule, if you trust the command with it:\n");
    if (any)
        explain_template(ruleset, out);
    if (any && !suggest_source(ruleset) && suggest_can_store(ruleset))
        buffer_add_text(out, "Or start from a policy for this project's tools: "
                             "picket config init --project\n");
}
