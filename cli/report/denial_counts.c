#include "cli/report/denial_counts.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/audit/record_text.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include <fnmatch.h>
#include <string.h>

#define SUBJECT_SHOWN_BYTES 200
#define MAX_SIBLINGS 3

static const char *const needless_files[] = {
    "*/__pycache__", "*/__pycache__/*", "*/.*_history*", "*/.lesshs?",    "*/.viminf*",
    "*/.wget-hsts",  "*/.zcompdump*",   "*/.DS_Store",   "*/.npm/_logs*", "*/_update-notifier-*",
};

static enum denial_relevance relevance_of(const struct record *record)
{
    const struct verdict *verdict = &record->verdict;
    if (text_equal(verdict->origin.file, "template:disable-telemetry"))
        return DENIAL_NOISE;
    for (size_t i = 0; verdict->kind == KIND_WRITE && i < COUNT_OF(needless_files); i++)
        if (fnmatch(needless_files[i], record->subject, 0) == 0)
            return DENIAL_NOISE;
    return verdict->pattern ? DENIAL_DELIBERATE : DENIAL_UNLISTED;
}

static bool is_path(enum verdict_kind kind)
{
    return kind == KIND_READ || kind == KIND_WRITE;
}

static const char *identity_of(const struct ruleset *ruleset, const struct record *record,
                               char storage[PATH_MAX])
{
    if (is_path(record->verdict.kind))
        return record->verdict.grant && suggest_path(ruleset, record, storage) ? storage
                                                                               : record->subject;
    if (record->verdict.grant == GRANT_LOCAL && text_format(storage, PATH_MAX, ":%u", record->port))
        return storage;
    return record->verdict.kind == KIND_URL && record->host ? record->host : record_value(record);
}

static char *take_printable(struct buffer *text)
{
    struct buffer printable = {0};
    buffer_add_text(&printable, "");
    text_add_printable(&printable, buffer_text(text));
    buffer_truncate(text, 0);
    return buffer_take(&printable);
}

static void describe_subject(const struct ruleset *ruleset, const struct record *record,
                             struct buffer *out)
{
    AUTO_BUFFER struct buffer whole = {0};
    if (is_path(record->verdict.kind))
        suggest_show_path(&ruleset->context, record->subject, &whole);
    else if (record->verdict.kind == KIND_URL && record->host && record->port)
        buffer_printf(&whole, strchr(record->host, ':') ? "[%s]:%u" : "%s:%u", record->host,
                      record->port);
    else
        buffer_add_text(&whole, record->subject);
    record_add_shortened(out, buffer_text(&whole), SUBJECT_SHOWN_BYTES);
}

/* Adds a warning if the path is sensitive. "No rule allows it" alone would make granting it look
 * harmless. */
static void add_caution(const struct ruleset *ruleset, const struct denial *denial,
                        struct buffer *out)
{
    if (!is_path(denial->kind) || denial->relevance != DENIAL_UNLISTED)
        return;
    enum fs_access access = denial->kind == KIND_WRITE ? FS_WRITE : FS_READ;
    const char *holds = sensitive_at(&ruleset->context, denial->identity, access, true);
    if (holds)
        buffer_printf(out, "; careful: a place for %s", holds);
}

static void denial_free(struct denial *denial)
{
    free(denial->identity);
    free(denial->subject);
    free(denial->rule);
    free(denial->value);
    free(denial->advice);
}

static bool describe_denial(struct denial *denial, const struct ruleset *ruleset,
                            const struct record *record)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct verdict *verdict = &record->verdict;
    describe_subject(ruleset, record, &text);
    denial->subject = take_printable(&text);
    verdict_describe(verdict, &text);
    add_caution(ruleset, denial, &text);
    denial->rule = take_printable(&text);
    suggest_value(ruleset, record, &text);
    denial->value = take_printable(&text);
    buffer_add_text(&text, suggest_advice(verdict) ? suggest_advice(verdict) : "");
    denial->advice = take_printable(&text);
    return !text.failed && denial->subject && denial->rule && denial->value && denial->advice;
}

static void remove_denial(struct denial_counts *counts, size_t index)
{
    denial_free(&counts->items[index]);
    counts->count--;
    memmove(&counts->items[index], &counts->items[index + 1],
            (counts->count - index) * sizeof *counts->items);
}

static void evict_one(struct denial_counts *counts)
{
    size_t least = 0;
    for (size_t i = 1; i < counts->count; i++) {
        const struct denial *this = &counts->items[i], *other = &counts->items[least];
        if (this->relevance != other->relevance ? this->relevance < other->relevance
                                                : this->latest < other->latest)
            least = i;
    }
    remove_denial(counts, least);
    counts->evicted++;
}

/* Whether the grant that fixes `wide` would fix `narrow` too. */
static bool covers(const struct denial *wide, const struct denial *narrow)
{
    if (wide->kind != narrow->kind || wide->relevance != narrow->relevance ||
        wide->grant != narrow->grant)
        return false;
    if (is_path(wide->kind) && wide->relevance == DENIAL_UNLISTED && wide->value[0])
        return path_within(narrow->identity, wide->identity);
    return text_equal(wide->identity, narrow->identity);
}

static bool count_again(struct denial_counts *counts, const struct denial *again)
{
    for (struct denial *known = counts->items; known < counts->items + counts->count; known++) {
        if (covers(known, again)) {
            known->count++;
            known->latest = counts->clock;
            return true;
        }
    }
    return false;
}

/* Whether so many writes in this file's folder were denied that granting single files won't do. */
static bool is_one_of_many(const struct denial_counts *counts, const struct record *record)
{
    size_t length = (size_t)(path_base(record->subject) - record->subject), siblings = 0;
    for (const struct denial *known = counts->items; known < counts->items + counts->count; known++)
        siblings += known->kind == KIND_WRITE && known->relevance == DENIAL_UNLISTED &&
                    strncmp(known->identity, record->subject, length) == 0 &&
                    !strchr(known->identity + length, '/') &&
                    !text_equal(known->identity, record->subject);
    return record->verdict.kind == KIND_WRITE && siblings >= MAX_SIBLINGS;
}

static void add_denial(struct denial_counts *counts, const struct ruleset *ruleset,
                       const struct record *record)
{
    char storage[PATH_MAX];
    struct denial denial = {relevance_of(record), record->verdict.kind, record->verdict.grant,
                            strdup(identity_of(ruleset, record, storage))};
    counts->clock++;
    if (!denial.identity || count_again(counts, &denial) ||
        !describe_denial(&denial, ruleset, record)) {
        denial_free(&denial);
        return;
    }
    denial.count = 1;
    denial.latest = counts->clock;
    for (size_t i = counts->count; i-- > 0;) {
        if (covers(&denial, &counts->items[i])) {
            denial.count += counts->items[i].count;
            remove_denial(counts, i);
        }
    }
    if (counts->count == DENIAL_COUNTS_SIZE)
        evict_one(counts);
    counts->items[counts->count++] = denial;
}

void denial_counts_add(struct denial_counts *counts, const struct ruleset *ruleset,
                       const struct record *record)
{
    struct record adjusted = *record;
    if (is_one_of_many(counts, record))
        adjusted.action = "rename"; /* a rename makes the suggestion name the folder */
    add_denial(counts, ruleset, &adjusted);
}

void denial_counts_free(struct denial_counts *counts)
{
    while (counts->count)
        remove_denial(counts, counts->count - 1);
}
