#include "cli/report/denial_counts.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/audit/record_text.h"
#include "policy/fs/fs_rules.h"
#include "policy/fs/temporary_name.h"
#include "policy/net/git_rules.h"
#include "policy/net/request_set.h"
#include "policy/packages/package_rules.h"
#include "policy/query.h"
#include "policy/sensitive.h"
#include "policy/suggest.h"
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define SUBJECT_SHOWN_BYTES 200
#define MAX_SIBLINGS 3

static const char *const needless_files[] = {
    "*/__pycache__", "*/__pycache__/*", "*/.*_history*", "*/.lesshs?",    "*/.viminf*",
    "*/.wget-hsts",  "*/.zcompdump*",   "*/.DS_Store",   "*/.npm/_logs*", "*/_update-notifier-*",
};

/* A command may fail for want of these, but if it succeeds it has only been slower. */
static const char *const caches[] = {
    "*/.cache",
    "*/.cache/*",
    "*/Library/Caches/*",
    "*/.*_cache",
    "*/.*_cache/*",
    "*/.npm",
    "*/.npm/*",
    "*/.cargo/.*-cache*",
    "*/.config/go",
    "*/.config/go/telemetry*",
    "*/hsperfdata_*",
    "/var/cache/*",
    "/dev/*",
    "/proc/*",
    "/sys/*",
};

/* libc and most programs try these first, and do without. */
static const char *const needless_sockets[] = {"*/nscd/*", "*/run/systemd/*", "*/dbus/*",
                                               "*/avahi-daemon/*", "/dev/log"};

static bool matches_any(const char *const *globs, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], path, 0) == 0)
            return true;
    return false;
}

static enum denial_relevance relevance_of(const struct record *record)
{
    const struct verdict *verdict = &record->verdict;
    if (text_equal(verdict->origin.file, "template:disable-telemetry"))
        return DENIAL_NOISE;
    if (verdict->kind == KIND_WRITE &&
        matches_any(needless_files, COUNT_OF(needless_files), record->subject))
        return DENIAL_NOISE;
    if (verdict->kind == KIND_SOCKET &&
        matches_any(needless_sockets, COUNT_OF(needless_sockets), record->subject))
        return DENIAL_NOISE;
    bool opens_much = verdict->grant == GRANT_GIT_CONFIG || verdict->kind == KIND_ENV;
    return verdict->pattern || opens_much ? DENIAL_DELIBERATE : DENIAL_UNLISTED;
}

enum denial_weight denial_weight_of(const struct ruleset *ruleset, const struct record *record)
{
    const struct verdict *verdict = &record->verdict;
    enum denial_relevance relevance = relevance_of(record);
    if (relevance == DENIAL_NOISE || verdict->kind == KIND_READ)
        return DENIAL_ROUTINE;
    if (verdict->kind == KIND_SOCKET || verdict->grant == GRANT_LOCAL)
        return DENIAL_NOTABLE;
    /* Programs look up their own machine's name, and the likes of wpad. */
    if (record->layer == LAYER_DNS && !strchr(record->subject, '.'))
        return DENIAL_ROUTINE;
    /* Even `git status` tries to take this lock, also where a rule keeps .git read-only. */
    if (verdict->kind == KIND_WRITE && text_ends(record->subject, "/.git/index.lock"))
        return DENIAL_ROUTINE;
    if (verdict->kind != KIND_WRITE || relevance == DENIAL_DELIBERATE)
        return DENIAL_ALARMING;
    if (matches_any(caches, COUNT_OF(caches), record->subject))
        return DENIAL_ROUTINE;
    return sensitive_at(&ruleset->context, record->subject, FS_WRITE, true) ? DENIAL_ALARMING
                                                                            : DENIAL_NOTABLE;
}

/* A checkout replaces a file by removing it and creating it anew. A refused rename, as in `git mv`,
 * stops git instead. A name that git would take for a pattern is left out, since the summary prints
 * a `git restore` for it. */
static bool is_left_by_git(const struct record *record)
{
    return record->verdict.kind == KIND_WRITE && record->verdict.pattern &&
           text_equal(record->program, "git") && !text_equal(record->action, "rename") &&
           !strstr(record->subject, "/.git/") && !text_ends(record->subject, "/.git") &&
           !text_ends(record->subject, ".lock") && !strpbrk(record->subject, "*?[:\\");
}

static bool is_path(enum verdict_kind kind)
{
    return kind == KIND_READ || kind == KIND_WRITE;
}

/* Whether the host was within reach, and this request to it was refused. */
static bool is_of_request(const struct record *record)
{
    const char *rule = record->verdict.rule;
    return record->verdict.kind == KIND_URL && record->action &&
           !text_equal(record->action, "CONNECT") &&
           (text_equal(rule, ALLOWED_REQUESTS) || text_equal(rule, DENIED_REQUESTS) ||
            text_equal(rule, "secrets") || text_equal(rule, PACKAGES_READ_ONLY) ||
            text_equal(rule, PACKAGES_REGISTRIES));
}

/* Such a record has the package as its value. */
static bool is_of_package(const struct record *record)
{
    const char *rule = record->verdict.rule;
    return record->verdict.kind == KIND_URL && record->verdict.pattern &&
           (text_equal(rule, PACKAGES_MINIMUM_AGE) || text_equal(rule, PACKAGES_BLOCK_MALWARE) ||
            text_equal(rule, PACKAGES_DENY));
}

/* Its value then says what git tried, as in "push HOST/PATH REF". */
static bool is_of_git(const struct record *record)
{
    return git_decided(&record->verdict) && record->value && strchr(record->value, ' ');
}

static const char *identity_of(const struct ruleset *ruleset, const struct record *record,
                               char storage[PATH_MAX])
{
    if (is_of_request(record) && record->verdict.pattern)
        return record->verdict.pattern;
    if (record->verdict.grant == GRANT_REQUEST || is_of_package(record) || is_of_git(record))
        return record_value(record);
    if (record->verdict.grant == GRANT_GIT_CONFIG)
        return record_value(record);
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
    if (record->verdict.grant == GRANT_GIT_CONFIG)
        buffer_printf(&whole, "%s in git's config", record_value(record));
    else if (is_of_package(record))
        buffer_add_text(&whole, record_value(record));
    else if (is_of_git(record))
        buffer_printf(&whole, "git %s", record->value);
    else if (record->layer == LAYER_SSH && record->verdict.kind == KIND_COMMAND && record->host)
        buffer_printf(&whole, "%s on %s", record->subject, record->host);
    else if (is_of_request(record))
        buffer_printf(&whole, "%s %s", record->action, record->subject);
    else if (record->verdict.kind == KIND_ENV)
        buffer_printf(&whole, "$%s", record->subject);
    else if (is_path(record->verdict.kind) || record->verdict.kind == KIND_SOCKET)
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
        buffer_printf(out, "; careful: this path can hold %s", holds);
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
                            const struct record *record, const char *why)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct verdict *verdict = &record->verdict;
    describe_subject(ruleset, record, &text);
    denial->subject = take_printable(&text);
    verdict_describe(verdict, &text);
    add_caution(ruleset, denial, &text);
    if (why)
        buffer_printf(&text, "; %s", why);
    denial->rule = take_printable(&text);
    const char *trust = suggest_trust(ruleset, verdict);
    const char *advice = trust ? trust : suggest_advice(verdict);
    if (!trust)
        suggest_value(ruleset, record, &text);
    denial->value = take_printable(&text);
    buffer_add_text(&text, advice ? advice : "");
    denial->advice = take_printable(&text);
    denial->needs_workspace = suggest_workspace(ruleset, record);
    denial->left_by_git =
        is_left_by_git(record) && path_within(record->subject, ruleset->filesystem->project);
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
            known->weight = again->weight > known->weight ? again->weight : known->weight;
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
                       const struct record *record, const char *why)
{
    char storage[PATH_MAX];
    struct denial denial = {relevance_of(record),
                            is_of_package(record)   ? KIND_PACKAGE
                            : is_of_git(record)     ? KIND_GIT
                            : is_of_request(record) ? KIND_REQUEST
                                                    : record->verdict.kind,
                            record->verdict.grant, strdup(identity_of(ruleset, record, storage)),
                            .weight = denial_weight_of(ruleset, record)};
    if (denial.weight > counts->heaviest)
        counts->heaviest = denial.weight;
    counts->clock++;
    if (!denial.identity || count_again(counts, &denial) ||
        !describe_denial(&denial, ruleset, record, why)) {
        denial_free(&denial);
        return;
    }
    denial.count = 1;
    denial.latest = counts->clock;
    for (size_t i = counts->count; i-- > 0;) {
        if (covers(&denial, &counts->items[i])) {
            denial.count += counts->items[i].count;
            if (counts->items[i].weight > denial.weight)
                denial.weight = counts->items[i].weight;
            remove_denial(counts, i);
        }
    }
    if (counts->count == DENIAL_COUNTS_SIZE)
        evict_one(counts);
    counts->items[counts->count++] = denial;
}

/* Keeps a one-off name out of the grant. It becomes the file that it was to replace, followed by a
 * star; or else its folder; or, in a folder that is too much to grant, only advice. */
static void avoid_temporary_name(const struct ruleset *ruleset, struct record *record,
                                 char value[PATH_MAX])
{
    char granted[PATH_MAX];
    struct stat status;
    const char *path = record->subject, *name = path_base(path);
    if (record->verdict.grant != GRANT_WRITE || record->verdict.pattern || record->value ||
        lstat(path, &status) == 0)
        return;
    bool random = temporary_name_is_random(name);
    if (random)
        record->action = "rename";
    if (!suggest_path(ruleset, record, granted) || !text_equal(granted, path))
        return;
    size_t stem = temporary_name_stem(name);
    if (stem &&
        text_format(value, PATH_MAX - 1, "%.*s", (int)((size_t)(name - path) + stem), path)) {
        /* The star must not turn a short stem, such as ~/.s, into a grant of much else. */
        bool is_file = lstat(value, &status) == 0 ? S_ISREG(status.st_mode)
                                                  : memchr(name + 1, '.', stem - 1) != NULL;
        if (is_file && !sensitive_at(&ruleset->context, value, FS_WRITE, true)) {
            memcpy(value + strlen(value), "*", sizeof "*");
            record->value = value;
            return;
        }
        random |= is_file;
    }
    if (!random)
        return;
    record->verdict.grant = GRANT_NONE;
    record->verdict.advice = "that is a temporary name in a folder too wide to grant; make the "
                             "change from outside the sandbox";
}

static bool is_private_key(const struct record *record)
{
    return record->verdict.kind == KIND_READ && fnmatch("*/.ssh/id_*", record->subject, 0) == 0 &&
           !text_ends(record->subject, ".pub");
}

/* Replaces the grant with advice, so that no key is ever offered. */
static void withhold_key(struct record *record)
{
    record->verdict.grant = GRANT_NONE;
    record->verdict.advice = "keep the key hidden: load it with ssh-add and allow the agent's "
                             "socket, or on Linux set ssh.mode to \"gateway\"";
}

/* An agent signs without giving the key away, so it is offered in the key's place. */
static void offer_agent(struct denial_counts *counts, const struct ruleset *ruleset)
{
    char socket[PATH_MAX];
    const char *agent = context_variable(&ruleset->context, "SSH_AUTH_SOCK");
    if (!agent || !realpath(agent, socket))
        return;
    struct record use = {.verdict = query_socket_verdict(ruleset, socket), .subject = socket};
    if (!verdict_allows(&use.verdict))
        denial_counts_add_suspect(counts, ruleset, &use, "it is the SSH agent's");
}

void denial_counts_add(struct denial_counts *counts, const struct ruleset *ruleset,
                       const struct record *record)
{
    char value[PATH_MAX];
    struct record adjusted = *record;
    if (!record->verdict.pattern && is_one_of_many(counts, record))
        adjusted.action = "rename"; /* a rename makes the suggestion name the folder */
    avoid_temporary_name(ruleset, &adjusted, value);
    if (is_private_key(record)) {
        withhold_key(&adjusted);
        offer_agent(counts, ruleset);
    }
    add_denial(counts, ruleset, &adjusted, NULL);
}

void denial_counts_add_suspect(struct denial_counts *counts, const struct ruleset *ruleset,
                               const struct record *record, const char *why)
{
    struct record adjusted = *record;
    for (size_t i = 0; i < counts->count; i++)
        if (text_equal(counts->items[i].identity, record->subject))
            return;
    if (is_private_key(record))
        withhold_key(&adjusted);
    add_denial(counts, ruleset, &adjusted, why);
}

void denial_counts_free(struct denial_counts *counts)
{
    while (counts->count)
        remove_denial(counts, counts->count - 1);
}
