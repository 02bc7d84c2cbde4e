#include "base/json/jsonc.h"
#include "base/json/jsonc_edit.h"
#include "base/text.h"
#include "tests/support/unit.h"
#include <string.h>

static void parse(struct jsonc *document, const char *text)
{
    struct error error;
    if (!jsonc_parse(document, "f", text, strlen(text), &error))
        fail_msg("%s: %s", text, error.text);
}

static void assert_refused(const char *text, size_t size, const char *message)
{
    AUTO_JSONC struct jsonc document = {0};
    struct error error;
    assert_false(jsonc_parse(&document, "f", text, size, &error));
    if (!strstr(error.text, message))
        fail_msg("%.60s: expected \"%s\" in \"%s\"", text, message, error.text);
}

static void comments_and_trailing_commas_lose_nothing(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "{/** x **/ \"a\": \"**/x/**\", /* y */ \"b\": \"https://a.test\"}",
        "{\"a\": \"**/x/**\", // \"c\": 1\n\"b\": \"https://a.test\",} // end",
        "{\"a\": \"**/x/**\", // x\r\"b\"/***/:/*/ */\"https://a.test\" , /**/ }",
        "\xef\xbb\xbf{\xc2\xa0\"a\": \"**\\/x\\u002f**\", /* caf\xe9 */ \"b\": \"https://a.test\"}",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_JSONC struct jsonc document = {0};
        parse(&document, texts[i]);
        assert_int_equal(document.root->count, 2);
        assert_string_equal(jsonc_string(jsonc_member(document.root, "a")), "**/x/**");
        assert_string_equal(jsonc_string(jsonc_member(document.root, "b")), "https://a.test");
    }
}

static void a_file_of_comments_has_no_root(void **state)
{
    (void)state;
    static const char *const texts[] = {"",          " \r\n",        "// x",
                                        "/* x */\n", "\xef\xbb\xbf", "\xff\xfe"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO_JSONC struct jsonc document = {0};
        parse(&document, texts[i]);
        assert_null(document.root);
    }
}

static void positions_count_lines_and_characters(void **state)
{
    (void)state;
    AUTO_JSONC struct jsonc document = {0};
    parse(&document, "{/*\r\n*/\r\n \"\xc3\xbc\": [1, true]}");
    const struct jsonc_node *member = document.root->first, *second = member->first->next;
    assert_int_equal(member->key_at.line, 3);
    assert_int_equal(member->key_at.column, 2);
    assert_int_equal(second->at.column, 11);
    assert_memory_equal(document.text.data + second->at.offset, "true]", 5);
    assert_int_equal(second->end - second->at.offset, 4);
}

static void every_encoding_reads_alike_and_is_written_back(void **state)
{
    (void)state;
    static const char text[] = "\"\xc3\xbc\xf0\x9f\x98\x80\"";
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {
        {text, 8},
        {"\xef\xbb\xbf\"\xc3\xbc\xf0\x9f\x98\x80\"", 11},
        {"\xff\xfe\"\0\xfc\0\x3d\xd8\0\xde\"\0", 12},
        {"\xfe\xff\0\"\0\xfc\xd8\x3d\xde\0\0\"", 12},
        {"\xff\xfe\0\0\"\0\0\0\xfc\0\0\0\0\xf6\x01\0\"\0\0\0", 20},
        {"\0\0\xfe\xff\0\0\0\"\0\0\0\xfc\0\x01\xf6\0\0\0\0\"", 20},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_BUFFER struct buffer again = {0};
        AUTO_JSONC struct jsonc document = {0};
        struct error error;
        assert_true(jsonc_parse(&document, "f", files[i].bytes, files[i].size, &error));
        assert_string_equal(document.text.data, text);
        jsonc_encode(&document, &again);
        assert_int_equal(again.size, files[i].size);
        assert_memory_equal(again.data, files[i].bytes, again.size);
    }
}

static void a_file_that_cant_be_decoded_is_told_how_to_be_saved(void **state)
{
    (void)state;
    static const char unmarked[] = "without a byte order mark; save it as UTF-8";
    static const char invalid[] = "isn't valid in that encoding; save it as UTF-8";
    assert_refused("[\0]\0", 4, unmarked);
    assert_refused("\0[\0]", 4, unmarked);
    assert_refused("1\0\0\0", 4, unmarked);
    assert_refused("\0\0\0\x31", 4, unmarked);
    assert_refused("\xff\xfe[\0]", 5, invalid);
    assert_refused("\xff\xfe\"\0\0\xd8\"\0", 8, invalid);
    assert_refused("\xff\xfe\0\0\0\0\x11\0", 8, invalid);
    assert_refused("\"caf\xe9\"", 6, "f:1:5: this character isn't UTF-8; save the file as UTF-8");
}

static void a_mistake_is_named_with_its_position(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\": 1\n \"b\": 2}", "f:2:2: a comma is missing"},
        {"{\"a\": 1, \"b\": 2, \"a\": 3, \"c\": 4}", "f:1:18: duplicate key \"a\""},
        {"[{\"a\": {}, \"\\u0061\": 3}]", "f:1:12: duplicate key \"a\""},
        {"{\"a\\u0000b\": 1}", "f:1:4: a string can't hold the NUL"},
        {"{\xe2\x80\x9c"
         "a\xe2\x80\x9d: 1}",
         "f:1:2: this is a curly quote"},
        {"{'a': 1}", "f:1:2: strings take double quotes"},
        {"{a: 1}", "f:1:2: expected a key in double quotes"},
        {"# x\n{}", "f:1:1: a comment starts with //"},
        {"{} /* x", "f:1:4: this comment is never closed"},
        {"[\"a\n\"]", "f:1:2: this string has no closing quote"},
        {"[\"C:\\Users\"]", "f:1:5: this is not a JSON escape"},
        {"[\"caf\xe9\"]", "f:1:6: this character isn't UTF-8"},
        {"[512M]", "f:1:2: this is not a number"},
        {"[010]", "f:1:2: this is not a number"},
        {"[True]", "f:1:2: expected a value"},
        {"[1,,]", "f:1:4: expected a value"},
        {"[,]", "f:1:2: expected a value"},
        {"{\"a\": [1}", "f:1:9: expected ',' or ']'"},
        {"{\"a\": 1", "f:1:8: expected ',' or '}', but the file ends"},
        {"{}{}", "f:1:3: expected the end of the file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    assert_refused("{} // x\0 {}", 11, "U+0000");
}

static void repeat(struct buffer *out, const char *text, size_t count)
{
    while (count--)
        buffer_add_text(out, text);
}

static void each_limit_is_exact(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSONC struct jsonc document = {0};
    repeat(&text, "[", JSONC_MAX_DEPTH);
    repeat(&text, "1", 1);
    repeat(&text, "]", JSONC_MAX_DEPTH);
    parse(&document, text.data);
    buffer_truncate(&text, 0);
    repeat(&text, "[", 100000);
    assert_refused(text.data, text.size, "f:1:65: this exceeds the limit of 64 levels");
    buffer_truncate(&text, 1);
    repeat(&text, "[],", JSONC_MAX_CONTAINERS);
    assert_refused(text.data, text.size, "limit of 50000 lists and objects");
    buffer_truncate(&text, 1);
    repeat(&text, "1,", JSONC_MAX_VALUES);
    assert_refused(text.data, text.size, "limit of 1000000 values");
    repeat(&text, "                ", JSONC_MAX_BYTES / 16);
    assert_refused(text.data, text.size, "larger than the limit");
}

static const char *const keys[] = {"a", "b", NULL};

static void appending_follows_the_layout_and_deleting_undoes_it(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"a\": {\"b\": []}}", "{\"a\": {\"b\": [\"x\"]}}"},
        {"{\"a\": {\"b\": [ 1 ]}}", "{\"a\": {\"b\": [ 1, \"x\" ]}}"},
        {"{\"a\": {\"b\": [1,]}}", "{\"a\": {\"b\": [1, \"x\",]}}"},
        {"{\"a\": {\"b\": [\n   1 // one\n]}}", "{\"a\": {\"b\": [\n   1, // one\n   \"x\"\n]}}"},
        {"{\"a\": {\"b\": [\r\n\t1,\r\n]}}", "{\"a\": {\"b\": [\r\n\t1,\r\n\t\"x\",\r\n]}}"},
        {"{\"a\": {\"b\": [ // none\n]}}", "{\"a\": {\"b\": [ // none\n  \"x\"\n]}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSONC struct jsonc document = {0};
        struct error error;
        parse(&document, cases[i][0]);
        assert_true(jsonc_append(&document, keys, jsonc_member, "\"x\"", &error));
        assert_string_equal(document.text.data, cases[i][1]);
        const struct jsonc_node *list = document.root->first->first;
        const struct jsonc_node *added = list->first->next ? list->first->next : list->first;
        assert_true(jsonc_delete(&document, list, added, &error));
        assert_string_equal(document.text.data, cases[i][0]);
    }
}

static void appending_makes_what_is_missing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"// x", "// x\n{\n  \"a\": {\n    \"b\": [1]\n  }\n}\n"},
        {"{\"c\": 0}", "{\"c\": 0, \"a\": {\"b\": [1]}}"},
        {"{\"A\": null}", "{\"A\": {\"b\": [1]}}"},
        {"{\n\t\"a\": {}\n}", "{\n\t\"a\": {\n\t\t\"b\": [1]\n\t}\n}"},
        {"{\n    \"c\": 0\n}", "{\n    \"c\": 0,\n    \"a\": {\n        \"b\": [1]\n    }\n}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSONC struct jsonc document = {0};
        struct error error;
        parse(&document, cases[i][0]);
        assert_true(jsonc_append(&document, keys, jsonc_member_any_case, "1", &error));
        assert_string_equal(document.text.data, cases[i][1]);
    }
}

static void deleting_keeps_neighbours_and_comments(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[1, 2]", "[2]"},
        {"[\n  1,\n  2\n]", "[\n  2\n]"},
        {"[ // c\n  1]", "[ // c\n  ]"},
        {"[1 /* c */, 2]", "[/* c */ 2]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JSONC struct jsonc document = {0};
        struct error error;
        parse(&document, cases[i][0]);
        assert_true(jsonc_delete(&document, document.root, document.root->first, &error));
        assert_string_equal(document.text.data, cases[i][1]);
    }
}

static void a_failed_edit_changes_nothing(void **state)
{
    (void)state;
    AUTO_JSONC struct jsonc document = {0};
    struct error error;
    parse(&document, "{\"a\": 1}");
    assert_false(jsonc_append(&document, keys, jsonc_member, "1", &error));
    assert_string_equal(error.text, "f:1:7: expected an object, not a number");
    assert_false(jsonc_insert(&document, document.root, "a", "2", &error));
    assert_false(jsonc_insert(&document, document.root, "b", "1, \"c\": 2", &error));
    assert_string_equal(document.text.data, "{\"a\": 1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_and_trailing_commas_lose_nothing),
        cmocka_unit_test(a_file_of_comments_has_no_root),
        cmocka_unit_test(positions_count_lines_and_characters),
        cmocka_unit_test(every_encoding_reads_alike_and_is_written_back),
        cmocka_unit_test(a_file_that_cant_be_decoded_is_told_how_to_be_saved),
        cmocka_unit_test(a_mistake_is_named_with_its_position),
        cmocka_unit_test(each_limit_is_exact),
        cmocka_unit_test(appending_follows_the_layout_and_deleting_undoes_it),
        cmocka_unit_test(appending_makes_what_is_missing),
        cmocka_unit_test(deleting_keeps_neighbours_and_comments),
        cmocka_unit_test(a_failed_edit_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
