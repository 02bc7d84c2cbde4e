/* `picket log`: the latest records of the audit log. */
#include "base/fd.h"
#include "base/json/jsonc.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/report/lines.h"
#include "cli/report/since.h"
#include "policy/audit/audit_file.h"
#include "policy/audit/record_text.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_COUNT 20
#define MAX_COUNT 100000
#define LINE_MAX_BYTES ((size_t)1 << 20)
#define TYPICAL_LINE_BYTES 512
#define FOLLOW_PAUSE_MS 200

struct log_flags {
    struct policy_choice policy;
    const char *audit, *kind, *since;
    bool json, follow;
};

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct log_flags, policy),
    {"audit", 0, OPTION_TEXT, offsetof(struct log_flags, audit), "FILE", HINT_FILE,
     "Read this audit log"},
    {"json", 0, OPTION_FLAG, offsetof(struct log_flags, json),
     .help = "Print the records as they are stored"},
    {"follow", 'f', OPTION_FLAG, offsetof(struct log_flags, follow),
     .help = "Keep printing records as they are added"},
    {"kind", 0, OPTION_TEXT, offsetof(struct log_flags, kind), "url|read|write|command", HINT_NONE,
     "Show only records of this kind"},
    {"since", 0, OPTION_TEXT, offsetof(struct log_flags, since), "TIME", HINT_NONE,
     "Show only records from then on: 10m, 2h, 3d, or a date and time in UTC"},
};

struct log_filter {
    const char *kind;       /* NULL for all */
    char since[SINCE_SIZE]; /* "" for all */
};

/* The last records of one file, in a ring buffer. */
struct tail {
    const struct log_filter *filter;
    char **lines;
    size_t capacity;
    size_t seen, damaged;
};

static void tail_free(struct tail *tail)
{
    for (size_t i = 0; tail->lines && i < tail->capacity; i++)
        free(tail->lines[i]);
    free((void *)tail->lines);
}

static bool parse_record(struct jsonc *record, const char *line)
{
    struct error error;
    return jsonc_parse(record, "record", line, strlen(line), &error) &&
           *jsonc_member_text(record->root, "ts");
}

/* A count of dropped records has no kind, and may stand for any. */
static bool is_wanted(const struct log_filter *filter, const struct jsonc *record)
{
    const char *kind = jsonc_member_text(record->root, "kind");
    return (!filter->kind || !*kind || text_equal(kind, filter->kind)) &&
           strcmp(jsonc_member_text(record->root, "ts"), filter->since) >= 0;
}

/* Returns a copy of the line's record if the filter wants it, or else NULL. A line that was cut
 * short may have a whole record appended to it. That record is found by AUDIT_LINE_START, which
 * can't occur inside a JSON string. */
static char *select_record(const struct log_filter *filter, const struct buffer *line,
                           size_t *damaged)
{
    AUTO_JSONC struct jsonc record = {0};
    const char *text = buffer_text(line), *end = text + line->size, *start = text;
    for (const char *at = text; at < end; at++)
        if (*at == '{' && text_starts(at, AUDIT_LINE_START))
            start = at;
    bool parsed = parse_record(&record, start), wanted = parsed && is_wanted(filter, &record);
    char *copy = wanted ? strndup(start, strcspn(start, "\r")) : NULL;
    *damaged += !parsed || (wanted && !copy) || start != text;
    return copy;
}

static void take_line(struct tail *tail, const struct buffer *line)
{
    char *copy = select_record(tail->filter, line, &tail->damaged);
    if (!copy)
        return;
    char **slot = &tail->lines[tail->seen++ % tail->capacity];
    free(*slot);
    *slot = copy;
}

static bool read_from(struct tail *tail, int fd, off_t offset)
{
    AUTO_LINES struct lines lines = {.fd = fd, .limit = LINE_MAX_BYTES};
    tail->seen = tail->damaged = 0;
    if (lseek(fd, offset, SEEK_SET) < 0)
        return false;
    for (bool partial = offset > 0; lines_next(&lines); partial = false)
        if (!partial && (lines.line.size > 1 || lines.too_long))
            take_line(tail, &lines.line);
    errno = lines.failure;
    return !lines.failure;
}

/* Sets `fd` to -1 if there is no such file. */
static bool open_log(const char *path, int *fd, struct error *error)
{
    struct stat status;
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return errno == ENOENT || fail_errno(error, "can't read %s", path);
    return S_ISREG(status.st_mode) || fail(error, "can't read %s: it is not a regular file", path);
}

/* Reads a growing part of the file's end, until that part holds enough records. */
static bool read_tail(struct tail *tail, int fd, const char *path, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(error, "can't read %s", path);
    for (off_t span = (off_t)tail->capacity * TYPICAL_LINE_BYTES;; span *= 4) {
        if (!read_from(tail, fd, span < status.st_size ? status.st_size - span : 0))
            return fail_errno(error, "can't read %s", path);
        if (tail->seen >= tail->capacity || span >= status.st_size)
            return true;
    }
}

static void describe_decision(const struct jsonc *record, struct buffer *out)
{
    bool allowed = jsonc_is_true(jsonc_member(record->root, "allowed")) ||
                   text_equal(jsonc_member_text(record->root, "deferred"), "upstream");
    const char *pattern = jsonc_member_text(record->root, "pattern"),
               *source = jsonc_member_text(record->root, "source");
    const char *reason = jsonc_member_text(record->root, "reason"),
               *client = jsonc_member_text(record->root, "client");
    buffer_printf(out, "%s %s %s (", allowed ? "✓" : "✗", jsonc_member_text(record->root, "kind"),
                  jsonc_member_text(record->root, "subject"));
    if (*pattern)
        buffer_printf(out, "%s \"%s\"%s%s", jsonc_member_text(record->root, "rule"), pattern,
                      *source ? " at " : "", source);
    else
        buffer_printf(out, "%s", *reason ? reason : jsonc_member_text(record->root, "rule"));
    bool reported = jsonc_is_true(jsonc_member(record->root, "reportOnly"));
    buffer_add_text(out, reported ? "; only reported)" : ")");
    if (*jsonc_member_text(record->root, "program"))
        buffer_printf(out, " by %s", jsonc_member_text(record->root, "program"));
    if (*client || *jsonc_member_text(record->root, "cwd"))
        buffer_printf(out, *client ? " for %s" : " in %s",
                      *client ? client : jsonc_member_text(record->root, "cwd"));
}

static void describe_record(const char *line, struct buffer *out)
{
    AUTO_JSONC struct jsonc record = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (!parse_record(&record, line))
        return;
    buffer_printf(&text, "%s ", jsonc_member_text(record.root, "ts"));
    if (*jsonc_member_text(record.root, "dropped"))
        buffer_printf(&text, "%s records were left out", jsonc_member_text(record.root, "dropped"));
    else
        describe_decision(&record, &text);
    text_add_printable(out, buffer_text(&text));
    out->failed |= text.failed;
}

static void warn_of_damage(const char *path, size_t count)
{
    if (count)
        cli_warn("%s: skipped %zu damaged line%s", path, count, count > 1 ? "s" : "");
}

/* Adds a file's last records to `found`, newest first, until that has `count`. It leaves the
 * descriptor at the end of the file. */
static bool collect_records(int fd, const char *path, const struct log_filter *filter, size_t count,
                            struct strvec *found, struct error *error)
{
    struct tail tail = {filter, .capacity = count - found->count};
    if (fd < 0)
        return true;
    if (!tail.capacity)
        return lseek(fd, 0, SEEK_END) >= 0 || fail_errno(error, "can't read %s", path);
    tail.lines = (char **)calloc(tail.capacity, sizeof *tail.lines);
    bool read = tail.lines ? read_tail(&tail, fd, path, error) : fail_memory(error);
    for (size_t i = 0; read && i < tail.seen && i < tail.capacity; i++)
        strvec_add(found, tail.lines[(tail.seen - 1 - i) % tail.capacity]);
    warn_of_damage(path, tail.damaged);
    tail_free(&tail);
    return read && (!found->failed || fail_memory(error));
}

static bool find_files(const struct log_flags *options, struct strvec *paths, struct error *error)
{
    struct policy_grant grant = {"audit.file", options->audit, "--audit"};
    struct policy_request request = {options->policy.settings, options->policy.template_name,
                                     &grant, options->audit ? 1 : 0};
    struct context context;
    struct audit_file file;
    struct policy *policy =
        context_init(&context, NULL, NULL, error) ? policy_load(&request, &context, error) : NULL;
    if (!policy)
        return false;
    bool found = audit_file_init(&file, policy, &context, error);
    policy_free(policy);
    if (!found)
        return false;
    audit_file_earlier(&file, paths);
    if (options->audit && !options->follow && !paths->count && access(file.path, F_OK) != 0)
        return fail_errno(error, "can't read %s", file.path);
    strvec_add(paths, file.path);
    return !paths->failed || fail_memory(error);
}

static int print_record(const char *line, bool json)
{
    AUTO_BUFFER struct buffer out = {0};
    if (json)
        text_add_printable(&out, line);
    else
        describe_record(line, &out);
    buffer_add_char(&out, '\n');
    return cli_print(&out);
}

/* Prints what has been appended since the descriptor was last read. */
static int print_appended(int fd, const char *path, const struct log_filter *filter, bool json)
{
    AUTO_LINES struct lines lines = {.fd = fd, .limit = LINE_MAX_BYTES};
    size_t damaged = 0;
    while (lines_next(&lines)) {
        if (lines.line.size <= 1 && !lines.too_long)
            continue;
        AUTO_FREE char *record = select_record(filter, &lines.line, &damaged);
        if (record && print_record(record, json) != 0)
            return 1;
    }
    warn_of_damage(path, damaged);
    return lines.failure ? cli_error("can't read %s: %s", path, strerror(lines.failure)) : 0;
}

/* Whether the log has to be opened anew: it was rotated or truncated, or is there at last. */
static bool is_replaced(int fd, const char *path)
{
    struct stat held, named;
    if (stat(path, &named) != 0)
        return false;
    return fd < 0 || fstat(fd, &held) != 0 || held.st_dev != named.st_dev ||
           held.st_ino != named.st_ino || held.st_size < lseek(fd, 0, SEEK_CUR);
}

/* Ends on an error, or when nobody reads the output any more. */
static int follow_log(int *fd, const char *path, const struct log_filter *filter, bool json)
{
    struct error error;
    while (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_PAUSE_MS) <= 0) {
        bool replaced = is_replaced(*fd, path);
        if (*fd >= 0 && print_appended(*fd, path, filter, json) != 0)
            return 1;
        if (!replaced)
            continue;
        if (*fd >= 0)
            close(*fd);
        if (!open_log(path, fd, &error))
            return cli_fail(&error);
    }
    return 0;
}

static int show_log(const struct invocation *invocation)
{
    const struct log_flags *options = invocation->options;
    const char *operand = invocation->operands[0];
    AUTO_STRVEC struct strvec paths = {0};
    AUTO_STRVEC struct strvec found = {0};
    AUTO_FD int current = -1;
    struct log_filter filter = {options->kind};
    struct error error;
    uint64_t count = options->since ? MAX_COUNT : DEFAULT_COUNT;
    if (invocation->operand_count > 1 ||
        (operand && !text_number(operand, strlen(operand), MAX_COUNT, &count)))
        return cli_error("give the number of records to show, at most %d", MAX_COUNT);
    if ((options->since && !since_parse(options->since, time(NULL), filter.since, &error)) ||
        !find_files(options, &paths, &error))
        return cli_fail(&error);

    const char *path = paths.items[paths.count - 1];
    if (!open_log(path, &current, &error) ||
        !collect_records(current, path, &filter, (size_t)count, &found, &error))
        return cli_fail(&error);
    for (size_t i = paths.count - 1; i-- > 0 && found.count < count;) {
        AUTO_FD int earlier = -1;
        if (!open_log(paths.items[i], &earlier, &error) ||
            !collect_records(earlier, paths.items[i], &filter, (size_t)count, &found, &error))
            return cli_fail(&error);
    }

    if (count && !found.count && !options->json && !options->follow)
        cli_warn("nothing %shas been recorded in %s",
                 options->kind || options->since ? "like that " : "", path);
    for (size_t i = found.count; i-- > 0;)
        if (print_record(found.items[i], options->json) != 0)
            return 1;
    return options->follow ? follow_log(&current, path, &filter, options->json) : 0;
}

const struct subcommand cmd_log = {
    .name = "log",
    .operands = "[N]",
    .summary = "Show the latest records of the audit log",
    SUBCOMMAND_OPTIONS(option_table, struct log_flags),
    .run = show_log,
};
