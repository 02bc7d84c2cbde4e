#include "cli/report/package_log.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/report/summary.h"
#include "policy/packages/cache_ledger.h"
#include "policy/suggest.h"
#include <inttypes.h>
#include <time.h>

#define MAX_SHOWN 6
#define MAX_TEXT_BYTES 512

/* Of two notices about one version, the later in this list counts. */
enum package_result {
    RESULT_HIDDEN,
    RESULT_HELD,
    RESULT_REFUSED,
    RESULT_FETCHED,
    RESULT_COUNT
};

static const char *const result_names[RESULT_COUNT] = {PACKAGE_HIDDEN, PACKAGE_HELD,
                                                       PACKAGE_REFUSED, PACKAGE_FETCHED};

struct package_log_entry {
    struct table_key key;
    struct package_log_entry *next;
    enum package_result result;
    bool can_be_allowed;
    const char *rule, *reason, *digest, *host; /* each may be NULL */
    uint64_t size;
    int64_t published, seen;
};

static const char *keep_text(struct package_log *log, const char *text)
{
    return text ? arena_text_n(&log->arena, text, strnlen(text, MAX_TEXT_BYTES)) : NULL;
}

static struct package_log_entry *new_entry(struct package_log *log, const char *name)
{
    struct package_log_entry *entry = log->by_name.count < PACKAGE_LOG_MAX_ENTRIES
                                          ? arena_alloc(&log->arena, 1, sizeof *entry)
                                          : NULL;
    if (entry)
        entry->key = (struct table_key){arena_text(&log->arena, name), strlen(name)};
    if (!entry || !entry->key.bytes || !table_add(&log->by_name, &entry->key)) {
        log->dropped++;
        return NULL;
    }
    *(log->last ? &log->last->next : &log->first) = entry;
    return log->last = entry;
}

void package_log_add(struct package_log *log, const struct record *notice)
{
    enum package_result result = RESULT_HIDDEN;
    struct package package;
    struct error ignored;
    char name[PACKAGE_TEXT_SIZE];
    while (result < RESULT_COUNT && !text_equal(notice->action, result_names[result]))
        result++;
    if (result == RESULT_COUNT || !package_parse(&package, notice->subject, false, &ignored))
        return;
    package_format(&package, name);
    bool hashed = notice->value && strlen(notice->value) == DIGEST_SIZE - 1 &&
                  only_of(notice->value, DIGITS "abcdef");
    struct package_log_entry *entry = table_find(&log->by_name, name, strlen(name));
    if (entry ? result <= entry->result && !(hashed && !entry->digest)
              : !(entry = new_entry(log, name)))
        return;
    entry->result = result;
    entry->can_be_allowed = notice->verdict.grant == GRANT_PACKAGE;
    entry->rule = keep_text(log, notice->verdict.rule);
    entry->reason = keep_text(log, notice->verdict.reason);
    entry->digest = hashed ? keep_text(log, notice->value) : NULL;
    entry->host = keep_text(log, notice->host);
    entry->size = notice->bytes_received;
    entry->published = notice->published;
    entry->seen = time(NULL);
}

void package_log_describe(const struct package_log *log, const struct ruleset *ruleset,
                          const char *program, bool failed, struct buffer *out)
{
    AUTO_BUFFER struct buffer commands = {0};
    size_t count = 0;
    for (int result = RESULT_HELD; result >= (failed ? RESULT_HIDDEN : RESULT_HELD); result--) {
        for (const struct package_log_entry *entry = log->first; entry; entry = entry->next) {
            AUTO_BUFFER struct buffer line = {0};
            if ((int)entry->result != result || count++ >= MAX_SHOWN)
                continue;
            if (count == 1) {
                text_add_printable(out, program);
                buffer_add_text(out, ": these versions were held back\n");
            }
            buffer_printf(&line, "%s (%s: %s)", (const char *)entry->key.bytes,
                          entry->rule ? entry->rule : "", entry->reason ? entry->reason : "");
            text_add_line(out, "  ", buffer_text(&line));
            /* Nobody should paste an exception for malware out of habit. */
            if (!entry->can_be_allowed || !text_equal(entry->rule, PACKAGES_MINIMUM_AGE))
                continue;
            buffer_truncate(&line, 0);
            suggest_command(ruleset, GRANT_PACKAGE, entry->key.bytes, &line);
            text_add_line(&commands, "  ", buffer_text(&line));
        }
    }
    if (count > MAX_SHOWN)
        buffer_printf(out, "  and %zu more; see `picket packages list`\n", count - MAX_SHOWN);
    if (!commands.size)
        return;
    buffer_printf(out, "To allow one now, if you trust it:\n%s", commands.data);
    summary_explain_template(ruleset, out);
}

static void add_entry_json(const struct package_log_entry *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer purl = {0};
    struct package package;
    struct error ignored;
    char date[PACKAGE_DATE_SIZE];
    if (package_parse(&package, entry->key.bytes, false, &ignored))
        package_add_purl(&package, &purl);
    buffer_add_text(out, "{\"package\":");
    text_add_json(out, entry->key.bytes);
    verdict_add_member(out, "purl", purl.data);
    verdict_add_member(out, "verdict", result_names[entry->result]);
    verdict_add_member(out, "rule", entry->rule);
    verdict_add_member(out, "reason", entry->reason);
    verdict_add_member(out, "registry", entry->host);
    verdict_add_member(out, "sha256", entry->digest);
    if (entry->digest)
        buffer_printf(out, ",\"size\":%" PRIu64, entry->size);
    if (entry->published > 0) {
        package_date_format(entry->published, date);
        verdict_add_member(out, "published", date);
        buffer_printf(out, ",\"ageSeconds\":%" PRId64,
                      entry->seen > entry->published ? entry->seen - entry->published : 0);
    }
    buffer_add_char(out, '}');
}

bool package_log_path(const struct context *context, const char *project, char out[PATH_MAX],
                      struct error *error)
{
    char key[PROJECT_KEY_SIZE], name[PROJECT_KEY_SIZE + 16];
    packages_project_key(project, key);
    text_format(name, sizeof name, "runs/%s.json", key);
    return packages_state_path(context, name, out, error);
}

bool package_log_save(const struct package_log *log, const struct ruleset *ruleset,
                      struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    char folder[PATH_MAX], path[PATH_MAX];
    if (!log->first)
        return true;
    for (const struct package_log_entry *entry = log->first; entry; entry = entry->next) {
        buffer_add_text(&text, entry == log->first ? "[\n" : ",\n");
        add_entry_json(entry, &text);
    }
    buffer_add_text(&text, "\n]\n");
    return (!text.failed || fail_memory(error)) &&
           packages_state_path(&ruleset->context, "runs", folder, error) &&
           file_make_folders(folder, 0700, error) &&
           package_log_path(&ruleset->context, ruleset->project, path, error) &&
           file_replace_name(path, text.data, text.size, 0600, error) &&
           (!log->dropped || fail(error, "it has only the first %d", PACKAGE_LOG_MAX_ENTRIES));
}

void package_log_free(struct package_log *log)
{
    table_free(&log->by_name);
    arena_free(&log->arena);
}
