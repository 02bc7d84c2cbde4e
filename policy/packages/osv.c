#include "policy/packages/osv.h"

#include "base/json/json_walk.h"
#include "base/text.h"
#include "policy/packages/malware_list.h"
#include <strings.h>

#define MAX_EVENTS 256

enum osv_event_kind {
    OSV_FIXED, /* in the order in which events of one version apply */
    OSV_INTRODUCED,
    OSV_LAST_AFFECTED,
};

struct osv_event {
    enum osv_event_kind kind;
    const struct ecosystem *ecosystem;
    char version[PACKAGE_VERSION_SIZE]; /* "" comes before every version */
};

/* One package of one record. */
struct osv_entry {
    struct osv_compiler *compiler;
    const char *id;
    struct package package;
};

void osv_compiler_free(struct osv_compiler *compiler)
{
    buffer_free(&compiler->lines);
}

/* Returns a walk that stands at a member's value, or one that has failed. The text has been checked
 * by then, so a value of the wrong type reads as a missing one. */
static struct json_walk osv_member(struct json_walk object, const char *name)
{
    char key[32];
    for (json_walk_enter(&object, '{'); json_walk_member(&object, key, sizeof key);) {
        if (text_equal(key, name))
            return object;
        json_walk_skip(&object);
    }
    object.failed = true;
    return object;
}

static void osv_text(struct json_walk object, const char *name, char *out, size_t size)
{
    struct json_walk value = osv_member(object, name);
    json_walk_text(&value, out, size);
}

static bool osv_lists(struct json_walk array, const char *prefix, bool whole)
{
    char text[MALWARE_ID_SIZE];
    for (json_walk_enter(&array, '['); json_walk_element(&array);) {
        json_walk_text(&array, text, sizeof text);
        if (whole ? text_equal(text, prefix) : text_starts(text, prefix))
            return true;
    }
    return false;
}

static void osv_add_line(const struct osv_entry *entry, const char *first, const char *last,
                         bool included)
{
    char key[PACKAGE_TEXT_SIZE];
    package_key(&entry->package, key);
    buffer_printf(&entry->compiler->lines, "%s\t%s\t%s\t%s\t%d\n", key, entry->id, first, last,
                  included);
}

static int osv_compare_events(const void *a, const void *b)
{
    const struct osv_event *one = a, *two = b;
    int order = *one->version && *two->version ? one->ecosystem->compare(one->version, two->version)
                                               : !*two->version - !*one->version;
    return order ? order : (int)one->kind - (int)two->kind;
}

/* A bound may lack its minor or patch number. */
static bool osv_normalize_bound(const struct ecosystem *ecosystem, char *version)
{
    static const char *const paddings[] = {"", ".0", ".0.0"};
    char padded[PACKAGE_VERSION_SIZE];
    for (size_t i = 0; i < COUNT_OF(paddings); i++)
        if (text_format(padded, sizeof padded, "%s%s", version, paddings[i]) &&
            ecosystem->normalize_version(padded))
            return text_copy(version, PACKAGE_VERSION_SIZE, padded);
    return false;
}

/* A bound that can't be read is left open, which errs towards refusing. `limit` is for commits. */
static bool osv_read_event(struct json_walk object, struct osv_event *event)
{
    static const char *const names[] = {"fixed", "introduced", "last_affected"};
    for (event->kind = OSV_FIXED; event->kind <= OSV_LAST_AFFECTED; event->kind++) {
        osv_text(object, names[event->kind], event->version, sizeof event->version);
        if (!*event->version)
            continue;
        bool from_start = event->kind == OSV_INTRODUCED && text_equal(event->version, "0");
        if (!from_start && osv_normalize_bound(event->ecosystem, event->version))
            return true;
        *event->version = '\0';
        return event->kind == OSV_INTRODUCED;
    }
    return false;
}

static bool osv_add_range(const struct osv_entry *entry, struct json_walk range,
                          struct error *error)
{
    struct osv_event events[MAX_EVENTS];
    struct json_walk list = osv_member(range, "events");
    size_t count = 0;
    char type[16];
    osv_text(range, "type", type, sizeof type);
    if (strcasecmp(type, "GIT") == 0)
        return true;
    for (json_walk_enter(&list, '['); json_walk_element(&list); json_walk_skip(&list)) {
        if (count == MAX_EVENTS)
            return fail(error, "a range of %s has more than %d events", entry->id, MAX_EVENTS);
        events[count].ecosystem = entry->package.ecosystem;
        count += osv_read_event(list, &events[count]);
    }
    qsort(events, count, sizeof *events, osv_compare_events);
    const char *first = NULL;
    for (const struct osv_event *event = events; event < events + count; event++) {
        if (event->kind == OSV_INTRODUCED) {
            first = first ? first : event->version;
        } else if (first) {
            osv_add_line(entry, first, event->version, event->kind == OSV_LAST_AFFECTED);
            first = NULL;
        }
    }
    if (first)
        osv_add_line(entry, first, "", false);
    return true;
}

static bool osv_add_versions(struct osv_entry *entry, struct json_walk affected,
                             struct error *error)
{
    struct json_walk versions = osv_member(affected, "versions");
    struct json_walk ranges = osv_member(affected, "ranges");
    char version[PACKAGE_VERSION_SIZE];
    for (json_walk_enter(&versions, '['); json_walk_element(&versions);) {
        json_walk_text(&versions, version, sizeof version);
        if (osv_normalize_bound(entry->package.ecosystem, version))
            osv_add_line(entry, version, version, true);
    }
    for (json_walk_enter(&ranges, '['); json_walk_element(&ranges); json_walk_skip(&ranges))
        if (!osv_add_range(entry, ranges, error))
            return false;
    return true;
}

static bool osv_add_affected(struct osv_compiler *compiler, const char *id,
                             struct json_walk affected, struct error *error)
{
    char kind[32], name[PACKAGE_NAME_SIZE];
    size_t index = 0, before = compiler->lines.size;
    osv_text(osv_member(affected, "package"), "ecosystem", kind, sizeof kind);
    osv_text(osv_member(affected, "package"), "name", name, sizeof name);
    while (index < ECOSYSTEM_COUNT && strcasecmp(kind, ecosystems[index]->osv_name) != 0)
        index++;
    if (index == ECOSYSTEM_COUNT) {
        compiler->unusable++;
        return true;
    }
    struct osv_entry entry = {compiler, id, {.ecosystem = ecosystems[index]}};
    if (package_set_name(&entry.package, name, strlen(name)) &&
        !osv_add_versions(&entry, affected, error))
        return false;
    ++*(compiler->lines.size > before ? &compiler->malicious[index] : &compiler->unusable);
    return true;
}

static bool osv_add_record(struct osv_compiler *compiler, struct json_walk record,
                           struct error *error)
{
    char id[MALWARE_ID_SIZE], withdrawn[64];
    osv_text(record, "id", id, sizeof id);
    if (!only_of(id, ALPHANUMERIC "-_.:"))
        return fail(error, "it is not an OSV record, which is an object with an \"id\"");
    compiler->records++;
    osv_text(record, "withdrawn", withdrawn, sizeof withdrawn);
    if (*withdrawn) {
        compiler->withdrawn++;
        return true;
    }
    bool malicious =
        text_starts(id, "MAL-") || osv_lists(osv_member(record, "aliases"), "MAL-", false) ||
        osv_lists(osv_member(osv_member(record, "database_specific"), "cwe_ids"), "CWE-506", true);
    struct json_walk list = osv_member(record, "affected");
    for (json_walk_enter(&list, '['); json_walk_element(&list); json_walk_skip(&list)) {
        struct json_walk categories =
            osv_member(osv_member(list, "database_specific"), "categories");
        if ((malicious || osv_lists(categories, "malicious", true)) &&
            !osv_add_affected(compiler, id, list, error))
            return false;
    }
    return !compiler->lines.failed ||
           fail(error, "the list would exceed the limit of %zu MiB", OSV_MAX_LIST_BYTES >> 20);
}

static bool osv_fail_at(const char *text, const char *at, struct error *error)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return fail(error, "it is not valid JSON in UTF-8, at line %zu", line);
}

bool osv_compiler_add(struct osv_compiler *compiler, const char *text, size_t size,
                      struct error *error)
{
    struct json_walk walk = json_walk_over(text, size), check = walk;
    compiler->lines.limit = OSV_MAX_LIST_BYTES;
    do
        json_walk_skip(&check);
    while (json_walk_peek(&check));
    if (!json_walk_done(&check))
        return osv_fail_at(text, check.at, error);
    bool is_array = json_walk_peek(&walk) == '[';
    if (is_array)
        json_walk_enter(&walk, '[');
    for (; is_array ? json_walk_element(&walk) : json_walk_peek(&walk); json_walk_skip(&walk))
        if (!osv_add_record(compiler, walk, error))
            return false;
    return json_walk_done(&walk) || osv_fail_at(text, walk.at, error);
}

static int osv_compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool osv_compiler_finish(struct osv_compiler *compiler, int64_t now, struct buffer *out,
                         struct error *error)
{
    struct buffer *text = &compiler->lines;
    size_t count = 0;
    for (size_t i = 0; i < text->size; i++)
        count += text->data[i] == '\n';
    AUTO_FREE char **lines = allocate((count + 1) * sizeof(char *), error);
    if (!lines)
        return false;
    char *at = text->data;
    for (size_t i = 0; i < count; i++) {
        lines[i] = at;
        at += strcspn(at, "\n");
        *at++ = '\0';
    }
    qsort(lines, count, sizeof *lines, osv_compare_lines);
    out->limit = 2 * OSV_MAX_LIST_BYTES;
    malware_list_add_header(out, now, text->size);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, lines[i]);
        buffer_add_char(out, '\n');
    }
    return !out->failed || fail_memory(error);
}
