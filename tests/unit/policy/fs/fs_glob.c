#include "tests/support/unit.h"

#include "base/text.h"
#include "policy/fs/fs_glob.h"
#include "policy/fs/fs_rules.h"
#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *path)
{
    struct arena arena = {0};
    struct fs_rule rule = {.base = "/", .base_length = 1};
    struct error error;
    assert_true(glob_compile(pattern, &arena, &rule.glob, &error));
    bool covered = fs_covers(&rule, path);
    arena_free(&arena);
    return covered;
}

static void a_glob_covers_its_matches_and_what_is_in_them(void **state)
{
    static const struct {
        const char *pattern, *path;
        bool covered;
    } cases[] = {
        {"*.key", "/a.key", true},
        {"*.key", "/.key", true},
        {"*.key", "/d/a.key", false},
        {"*.key", "/a.key/inside", true},
        {"**/*.key", "/a.key", true},
        {"**/*.key", "/d/e/a.key", true},
        {"**.key", "/d/a.key", true},
        {"a/**", "/a", true},
        {"a/**", "/ab", false},
        {"a/**/b/**/c", "/a/b/x/b/c", true},
        {"a/**/**/b", "/a/b", true},
        {"a/*/b", "/a/b", false},
        {"v[[:digit:]]", "/v7", true},
        {"v[[:digit:]]", "/vd]", false},
        {"[![:upper:]_]x", "/ax", true},
        {"[![:upper:]_]x", "/Ax", false},
        {"[![:upper:]_]x", "/_x", false},
        {"caf?", "/caf\xc3\xa9", true},
        {"caf[\xc3\xa0-\xc3\xaf]", "/caf\xc3\xa9", true},
        {"caf??", "/caf\xc3\xa9", false},
        {"a?", "/a\xff", true},
        {"[a", "/[a", true},
        {"\\*", "/a", false},
        {"a//./b", "/a/b", true},
        {"A", "/a", false},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (matches(cases[i].pattern, cases[i].path) != cases[i].covered)
            fail_msg("%s against %s", cases[i].pattern, cases[i].path);
}

static unsigned below(uint32_t *seed, size_t limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (unsigned)((*seed >> 16) % limit);
}

static void one_component_matches_as_fnmatch_says(void **state)
{
    static const char *const items[] = {"a", "b",   "B",    ".",    "*",     "*",
                                        "?", "\\*", "[ab]", "[!a]", "[a-c]", "[]a]"};
    uint32_t seed = 1;
    unsigned matched = 0;
    (void)state;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUFFER struct buffer pattern = {0};
        char name[8] = "";
        for (unsigned left = 1 + below(&seed, 4); left; left--)
            buffer_add_text(&pattern, items[below(&seed, COUNT_OF(items))]);
        for (unsigned i = 0, length = 1 + below(&seed, 5); i < length; i++)
            name[i] = "abcB.*]"[below(&seed, 7)];
        bool fold = below(&seed, 2);
        bool expected = fnmatch(pattern.data, name, fold ? FNM_CASEFOLD : 0) == 0;
        if (glob_part_matches(pattern.data, name, strlen(name), fold) != expected)
            fail_msg("%s against %s", pattern.data, name);
        matched += expected;
    }
    assert_in_range(matched, 5000, 45000);
}

static void the_bloom_filter_never_rules_out_a_covered_path(void **state)
{
    static const char *const items[] = {"a", "ab", "B",   ".",   "*",    "/",    "/**/",    "?",
                                        "]", "[",  "\\*", "\\a", "[ab]", "[]a]", "\xc3\xa9"};
    static const char *const letters[] = {"a", "a", "b", "B", "*", "]", "[", "/a", "\xc3\xa9"};
    uint32_t seed = 1;
    unsigned covered = 0, ruled_out = 0;
    (void)state;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUFFER struct buffer pattern = {0};
        AUTO_BUFFER struct buffer path = {0};
        struct arena arena = {0};
        struct error error;
        struct fs_rule rule = {
            .base = "/top", .base_length = 4, .flags = FS_FOLD * below(&seed, 2)};
        for (unsigned left = 1 + below(&seed, 4); left; left--)
            buffer_add_text(&pattern, items[below(&seed, COUNT_OF(items))]);
        buffer_add_text(&path, below(&seed, 4) ? "/top/" : "/TOP/");
        for (unsigned left = 1 + below(&seed, 4); left; left--)
            buffer_add_text(&path, letters[below(&seed, COUNT_OF(letters))]);
        if (glob_compile(pattern.data, &arena, &rule.glob, &error)) {
            bool covers = fs_covers(&rule, path.data);
            bool may = fs_bloom_holds(fs_bloom_of_path(path.data),
                                      fs_bloom_of_glob(rule.base, &rule.glob));
            if (covers && !may)
                fail_msg("%s against %s", pattern.data, path.data);
            covered += covers;
            ruled_out += !may;
        }
        arena_free(&arena);
    }
    assert_true(covered > 2000 && ruled_out > 2000);
}

static void assert_expands(const char *text, const char *expected)
{
    AUTO_STRVEC struct strvec choices = {0};
    AUTO_BUFFER struct buffer joined = {0};
    struct error error;
    assert_true(glob_expand_braces(text, &choices, &error));
    for (size_t i = 0; i < choices.count; i++)
        buffer_printf(&joined, "%s%s", i ? " " : "", choices.items[i]);
    assert_string_equal(buffer_text(&joined), expected);
}

static void braces_give_each_alternative(void **state)
{
    (void)state;
    assert_expands("a{b,c/d}e{,f}", "abe abef ac/de ac/def");
    assert_expands("{a,{b,c}d}", "a bd cd");
    assert_expands("{{name}}/{a,b}", "{{name}}/a {{name}}/b");
    assert_expands("{a,b", "{a,b");
    assert_expands("\\{a,b}", "\\{a,b}");
}

static void an_escaped_path_stands_for_itself(void **state)
{
    static const char path[] = "/a*/[id]/{b,c}/d?\\e";
    AUTO_BUFFER struct buffer text = {0};
    (void)state;
    glob_escape(&text, path);
    assert_expands(text.data, text.data);
    assert_int_equal(glob_literal_length(text.data), text.size);
    glob_unescape(text.data);
    assert_string_equal(text.data, path);
}

static void assert_refused(const char *piece, unsigned times, const char *words)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    while (times--)
        buffer_add_text(&text, piece);
    assert_false(fs_pattern_valid(buffer_text(&text), &error));
    assert_non_null(strstr(error.text, words));
}

static void a_pattern_past_a_limit_is_refused_with_the_reason(void **state)
{
    struct error error;
    (void)state;
    assert_true(fs_pattern_valid("../../.git/**", &error));
    assert_refused("", 1, "empty");
    assert_refused("*/../a", 1, "can't follow a wildcard");
    assert_refused("{a,b}", 30, "more than 256 paths");
    assert_refused("*/", 63, "more than 62 components");
    assert_refused("a", PATH_MAX, "longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_glob_covers_its_matches_and_what_is_in_them),
        cmocka_unit_test(one_component_matches_as_fnmatch_says),
        cmocka_unit_test(the_bloom_filter_never_rules_out_a_covered_path),
        cmocka_unit_test(braces_give_each_alternative),
        cmocka_unit_test(an_escaped_path_stands_for_itself),
        cmocka_unit_test(a_pattern_past_a_limit_is_refused_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
