/* URLs, the audit log's files and cap, and the monitor's bounds. */
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/ask/choice.h"
#include "cli/report/monitor.h"
#include "policy/audit/audit_writer.h"
#include "policy/net/url.h"
#include "tests/support/unit.h"
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define DAY 86400
#define NOON 1700049600 /* of 2023-11-15 */

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = text; *at; at++)
        count += *at == *part && text_starts(at, part);
    return count;
}

static void urls_lead_where_clients_go(void **state)
{
    static const char *const cases[][2] = {
        {"a.test", "a.test:443"},
        {" HTTP://A.Test./x \r\n", "a.test:80"},
        {"https://a.test\n", "a.test:443"},
        {"git+ssh://git@a.test/r", "a.test:22"},
        {"https://a.test:1@x@b.test:8", "b.test:8"},
        {"https://a.test?@b.test", "a.test:443"},
        {"a.test/x://b.test", "a.test:443"},
        {"ws://[::ffff:192.0.2.1]", "192.0.2.1:80"},
        {"odd://a.test:5", "a.test:5"},
        {"odd://a.test"},
        {"https://a.test\\@b.test"},
        {"https://a.\ttest"},
        {"https:///a.test"},
        {"https:a.test"},
        {"https://a.test:65536"},
        {"https://a%2etest"},
        {"https://me:hunter2/x@a.test"},
        {"file://a.test/etc"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct url url;
        struct error error;
        char found[ENDPOINT_TEXT_SIZE] = "refused";
        if (url_parse(&url, cases[i][0], &error))
            endpoint_format(&url.target, found);
        else
            assert_null(strstr(error.text, "hunter2"));
        assert_string_equal(found, cases[i][1] ? cases[i][1] : "refused");
    }
}

static void only_a_plain_answer_counts(void **state)
{
    static const char *const unclear[] = {"y", "al", "a a", "\033[?1;2ca", "always!", "on"};
    (void)state;
    assert_int_equal(choice_parse(""), CHOICE_DENY);
    assert_int_equal(choice_parse("N"), CHOICE_DENY);
    assert_int_equal(choice_parse(" Always\r"), CHOICE_ALWAYS);
    for (size_t i = 0; i < COUNT_OF(unclear); i++)
        assert_int_equal(choice_parse(unclear[i]), CHOICE_NONE);
}

static struct audit_file new_file(const char *name)
{
    struct audit_file file = {.keep_days = 2, .fd = -1};
    assert_non_null(getenv("SCRATCH"));
    text_format(file.path, sizeof file.path, "%s/%s/log", getenv("SCRATCH"), name);
    return file;
}

static bool write_at(struct audit_file *file, time_t time, uint64_t mark)
{
    AUTO_BUFFER struct buffer line = {0};
    struct error error;
    record_add_audit_gap(&(struct audit_stamp){.time.tv_sec = time}, mark, &line);
    return audit_file_write(file, time, line.data, line.size, &error);
}

static size_t count_in(const struct audit_file *file, const char *ending, const char *part)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX];
    struct error error;
    text_format(path, sizeof path, "%s%s", file->path, ending);
    return file_read(path, 1 << 24, &text, &error) ? count_of(buffer_text(&text), part) : 0;
}

static void writers_that_outlive_a_day_follow_the_rotation(void **state)
{
    struct audit_file one = new_file("days"), other = one;
    (void)state;
    for (time_t day = 0; day < 5; day++) {
        assert_true(write_at(&one, NOON + day * DAY, 1));
        assert_true(write_at(&other, NOON + day * DAY, 2));
    }
    assert_int_equal(count_in(&one, "", "2023-11-19"), 2);
    assert_int_equal(count_in(&one, ".2023-11-18", "2023-11-18"), 2);
    assert_int_equal(count_in(&one, ".2023-11-17", "\n"), 2);
    assert_int_equal(count_in(&one, ".2023-11-16", "\n"), 0);
    assert_int_equal(unlink(one.path), 0);
    assert_true(write_at(&one, NOON + 4 * DAY + 1, 1));
    assert_int_equal(count_in(&one, "", "\n"), 1);
    audit_file_close(&one);
    audit_file_close(&other);
}

static void a_write_cut_short_spoils_one_line(void **state)
{
    struct audit_file file = new_file("full");
    struct rlimit before;
    (void)state;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_true(write_at(&file, NOON, 1));
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){70, before.rlim_max}), 0);
    bool written = write_at(&file, NOON, 2);
    written |= write_at(&file, NOON, 2);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_false(written);
    assert_true(write_at(&file, NOON, 3));
    assert_int_equal(count_in(&file, "", "\n" AUDIT_LINE_START), 2);
    assert_int_equal(count_in(&file, "", "}\n"), 2);
    audit_file_close(&file);
}

static void a_flood_is_capped_and_hides_nothing_new(void **state)
{
    const struct audit_file file = new_file("flood");
    struct policy policy = {.audit.file.text = file.path};
    struct ruleset ruleset = {.policy = &policy};
    struct audit_writer audit_writer;
    struct error error;
    (void)state;
    audit_writer_init(&audit_writer, &ruleset);
    for (int i = 0; i < 50000; i++)
        assert_true(
            audit_writer_record(&audit_writer, &(struct record){.subject = "again"}, &error));
    assert_true(audit_writer_record(&audit_writer, &(struct record){.subject = "news"}, &error));
    assert_true(audit_writer_close(&audit_writer, &error));
    assert_in_range(count_in(&file, "", "\"again\""), 1000, 1200);
    assert_int_equal(count_in(&file, "", "\"news\""), 1);
    assert_true(count_in(&file, "", "\"dropped\":") > 0);
}

static void allowed_writes_leave_room_for_connections(void **state)
{
    const struct audit_file file = new_file("install");
    struct policy policy = {.audit = {.file.text = file.path, .level.text = "all"}};
    struct ruleset ruleset = {.policy = &policy};
    struct audit_writer audit_writer;
    struct error error;
    (void)state;
    audit_writer_init(&audit_writer, &ruleset);
    for (int i = 0; i < 25100; i++) {
        char subject[32];
        struct record record = {.verdict.outcome = VERDICT_ALLOW, .subject = subject};
        record.verdict.kind = i < 25000 ? KIND_WRITE : KIND_URL;
        text_format(subject, sizeof subject, i < 25000 ? "/file%d" : "host%d.test", i);
        assert_true(audit_writer_record(&audit_writer, &record, &error));
    }
    assert_true(audit_writer_close(&audit_writer, &error));
    assert_in_range(count_in(&file, "", "\"/file"), 20000, 24999);
    assert_int_equal(count_in(&file, "", ".test\""), 100);
}

static void only_an_edited_log_is_written_on(void **state)
{
    static const struct {
        const char *text;
        bool is_log;
    } cases[] = {
        {"\n", true},
        {"\r\n \n" AUDIT_LINE_START "2023-11-15T\"}\r\n", true},
        {"\xef\xbb\xbf" AUDIT_LINE_START "2023-11-15T\"}\n", true},
        {"03}\n" AUDIT_LINE_START "2023-11-15T\"}\n", true},
        {"st\",\"cwd\":\"/p\"}\n", true},
        {"\nalias ll=ls\n"},
        {"f() { :; }\n"},
        {"{\"cwd\":\"/p\"}\n"},
        {"one\ntwo\n" AUDIT_LINE_START "2023-11-15T\"}\n"},
    };
    struct audit_file file = new_file("edited");
    struct error error;
    (void)state;
    assert_true(write_at(&file, NOON, 1));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        audit_file_close(&file);
        assert_true(file_replace(file.path, cases[i].text, strlen(cases[i].text), 0600, &error));
        assert_int_equal(write_at(&file, NOON, 7), cases[i].is_log);
        assert_int_equal(count_in(&file, "", "\"dropped\":7}\n"), cases[i].is_log);
    }
}

static void a_log_that_is_cut_while_open_spoils_no_later_record(void **state)
{
    struct audit_file file = new_file("cut");
    (void)state;
    assert_true(write_at(&file, NOON, 1));
    assert_int_equal(truncate(file.path, 30), 0);
    assert_true(write_at(&file, NOON, 2));
    assert_int_equal(count_in(&file, "", "\n" AUDIT_LINE_START), 1);
    audit_file_close(&file);
}

struct slow_reader {
    int fd;
    struct buffer text;
};

static void *read_all(void *argument)
{
    struct slow_reader *reader = argument;
    struct error error;
    return file_read_fd(reader->fd, 1 << 24, &reader->text, &error) ? reader : NULL;
}

static void the_monitor_drops_what_a_reader_cannot_take_and_says_so(void **state)
{
    int ends[2];
    char text[32];
    struct error error;
    pthread_t thread;
    (void)state;
    assert_int_equal(pipe(ends), 0);
    text_format(text, sizeof text, "/dev/fd/%d", ends[1]);
    struct monitor *monitor = monitor_open(&(struct context){0}, "picket", text, &error);
    struct slow_reader reader = {ends[0]};
    assert_non_null(monitor);
    fd_close(&ends[1]);
    for (int i = 0; i < 50000; i++) {
        text_format(text, sizeof text, "h%d.test", i);
        monitor_record(monitor, &(struct record){.subject = text});
    }
    assert_int_equal(pthread_create(&thread, NULL, read_all, &reader), 0);
    assert_true(monitor_close(monitor));
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_in_range(reader.text.size, 1 << 19, 1 << 21);
    assert_non_null(strstr(reader.text.data, "lines were dropped"));
    buffer_free(&reader.text);
    fd_close(&ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_lead_where_clients_go),
        cmocka_unit_test(only_a_plain_answer_counts),
        cmocka_unit_test(writers_that_outlive_a_day_follow_the_rotation),
        cmocka_unit_test(a_write_cut_short_spoils_one_line),
        cmocka_unit_test(a_flood_is_capped_and_hides_nothing_new),
        cmocka_unit_test(allowed_writes_leave_room_for_connections),
        cmocka_unit_test(only_an_edited_log_is_written_on),
        cmocka_unit_test(a_log_that_is_cut_while_open_spoils_no_later_record),
        cmocka_unit_test(the_monitor_drops_what_a_reader_cannot_take_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
