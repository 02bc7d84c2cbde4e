/* What the summary says about notices. */
#include "cli/report/notices.h"
#include "tests/support/unit.h"
#include <string.h>

static void add(struct notices *notices, enum record_notice notice, const char *subject)
{
    notices_add(notices,
                &(struct record){.notice = notice, .subject = subject, .program = "bwrap"});
}

static bool says(const struct notices *notices, bool failed, const char *text)
{
    static const struct ruleset ruleset;
    AUTO_BUFFER struct buffer out = {0};
    notices_describe(notices, &ruleset, "picket", failed, &out);
    return strstr(buffer_text(&out), text) != NULL;
}

static void a_refused_namespace_is_mentioned_only_after_a_failure(void **state)
{
    struct notices notices = {0};
    (void)state;
    add(&notices, NOTICE_NAMESPACE, "clone");
    assert_true(says(&notices, true, "didn't let bwrap make a user namespace"));
    assert_true(says(&notices, true, "--allow-nested"));
    assert_false(says(&notices, false, "picket"));
    notices_free(&notices);
}

static void subjects_are_distinct_bounded_and_printable(void **state)
{
    static const char *const names[] = {"a\033[2J", "b", "b", "c", "d", "e"};
    struct notices notices = {0};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add(&notices, NOTICE_BACKGROUND, names[i]);
    add(&notices, NOTICE_UNEXPOSED, "3000");
    add(&notices, NOTICE_UNEXPOSED, "1; id");
    assert_true(says(&notices, false, "a\\x1b[2J, b, c, d and more."));
    assert_true(says(&notices, false, "run picket with -p 3000\n"));
    notices_free(&notices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_namespace_is_mentioned_only_after_a_failure),
        cmocka_unit_test(subjects_are_distinct_bounded_and_printable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
