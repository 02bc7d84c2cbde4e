#include "tests/support/unit.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/path.h"
#include "base/strvec.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void a_buffer_stops_at_its_limit_and_remembers(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer buffer = {.limit = 4};
    buffer_add_text(&buffer, "abcd");
    assert_false(buffer.failed);
    buffer_add_char(&buffer, 'e');
    assert_true(buffer.failed);
    assert_string_equal(buffer_text(&buffer), "abcd");
    assert_null(buffer_take(&buffer));
}

static void a_cursor_reads_what_a_buffer_wrote_and_no_part_of_it(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer out = {0};
    AUTO_STRVEC struct strvec words = {0};
    strvec_add_each(&words, "", "two words");
    strvec_printf(&words, "%0500d", 7);
    buffer_add_u64(&out, 0x0102030405060708);
    buffer_add_string(&out, NULL);
    strvec_encode(&words, &out);
    for (size_t size = 0; size <= out.size; size++) {
        AUTO_STRVEC struct strvec read = {0};
        struct cursor in = cursor_over(out.data, size);
        assert_int_equal(cursor_u64(&in), size < 8 ? 0 : 0x0102030405060708);
        assert_null(cursor_string(&in));
        assert_int_equal(strvec_decode(&read, &in), size == out.size);
        for (size_t i = 0; i < read.count; i++)
            assert_string_equal(read.items[i], words.items[i]);
    }
}

static void an_arena_array_keeps_its_items_as_it_grows(void **state)
{
    (void)state;
    struct arena arena = {0};
    size_t *items = NULL;
    for (size_t i = 0; i < 5000; i++) {
        items = arena_grow(&arena, items, i, sizeof *items);
        assert_non_null(items);
        items[i] = i;
        assert_string_equal(arena_printf(&arena, "%s", "between"), "between");
    }
    for (size_t i = 0; i < 5000; i++)
        assert_int_equal(items[i], i);
    assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
    arena_free(&arena);
}

static void paths_are_cleaned_and_contained_by_component(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/", "/"}, {"//a//b/", "/a/b"}, {"/a/./b/../c", "/a/c"}, {"/../..", "/"}, {"/...", "/..."},
    };
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_copy(path, sizeof path, cases[i][0]);
        path_clean(path);
        assert_string_equal(path, cases[i][1]);
    }
    assert_true(path_within("/a/foo/x", "/a/foo") && path_within("/a", "/"));
    assert_false(path_within("/a/foobar", "/a/foo") || path_within("/a", ""));
    memset(path, 'x', PATH_MAX - 2);
    path[PATH_MAX - 2] = '\0';
    assert_false(path_join(path, path, "y"));
}

static void numbers_are_digits_alone_and_never_wrap(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "", "-1", "+1", " 1", "1x", "65536", "18446744073709551617"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(text_number(refused[i], strlen(refused[i]), 65535, &value));
    assert_true(text_number("65535", 5, 65535, &value));
    assert_int_equal(value, 65535);
}

static void expect_escaped(void (*add)(struct buffer *, const char *), const char *text,
                           const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    add(&out, text);
    assert_string_equal(buffer_text(&out), expected);
}

static void text_stays_text(void **state)
{
    (void)state;
    expect_escaped(text_add_printable, "ü\033[2J\n\xc2\x9b\xff", "ü\\x1b[2J\\x0a\\xc2\\x9b\\xff");
    expect_escaped(text_add_json, "\"\\\n\001ü\xc0\xaf", "\"\\\"\\\\\\n\\u0001ü\\ufffd\\ufffd\"");
    expect_escaped(text_add_shell, "a.test:443", "a.test:443");
    expect_escaped(text_add_shell, "", "''");
    expect_escaped(text_add_shell, "it's $(x)", "'it'\\''s $(x)'");
}

static void replacing_a_file_keeps_its_link_and_permissions(void **state)
{
    (void)state;
    char folder[] = "/tmp/base.XXXXXX";
    struct error error;
    struct stat status;
    AUTO_BUFFER struct buffer read = {0};
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    assert_true(file_make_folders("a/b", 0700, &error));
    assert_int_equal(symlink("b/real", "a/link"), 0);
    assert_true(file_replace("a/link", "old", 3, 0640, &error));
    assert_true(file_replace("a/link", "newer", 5, 0666, &error));
    assert_int_equal(lstat("a/b/real", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_false(file_read("a/link", 4, &read, &error));
    assert_int_equal(error.code, EFBIG);
    assert_true(file_read("a/b/real", 5, &read, &error));
    assert_string_equal(buffer_text(&read), "newer");
    assert_false(file_replace("a/b", "x", 1, 0666, &error));
}

static void numbers_are_written_whole_whatever_the_width(void **state)
{
    (void)state;
    static const struct {
        uint64_t value;
        size_t width;
        const char *text;
    } cases[] = {
        {0, 0, "0"},
        {7, 3, "007"},
        {1000, 2, "1000"},
        {UINT64_MAX, 0, "18446744073709551615"},
        {1, 99, "00000000000000000001"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER struct buffer out = {0};
        text_add_number(&out, cases[i].value, cases[i].width);
        assert_string_equal(buffer_text(&out), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_stops_at_its_limit_and_remembers),
        cmocka_unit_test(a_cursor_reads_what_a_buffer_wrote_and_no_part_of_it),
        cmocka_unit_test(an_arena_array_keeps_its_items_as_it_grows),
        cmocka_unit_test(paths_are_cleaned_and_contained_by_component),
        cmocka_unit_test(numbers_are_digits_alone_and_never_wrap),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(replacing_a_file_keeps_its_link_and_permissions),
        cmocka_unit_test(numbers_are_written_whole_whatever_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
