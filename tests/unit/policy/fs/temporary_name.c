/* Which names count as temporary. */
#include "policy/fs/temporary_name.h"
#include "tests/support/unit.h"
#include <string.h>

static void temporary_names_are_told_from_ordinary_ones(void **state)
{
    static const char *const random[] = {"sedabcdef", "tmp.k3j9x0a1Qz", "tmpab_cdefg",
                                         ".cfg-9f3a7c1e"};
    static const char *const ordinary[] = {".toolrc",    "python3.11", "GoogleChrome",
                                           "sha256sums", "x86_64",     "CMakeFiles"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(random); i++)
        assert_true(temporary_name_is_random(random[i]));
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        assert_false(temporary_name_is_random(ordinary[i]));
    assert_int_equal(temporary_name_stem(".app.json.12.tmp"), strlen(".app.json"));
    assert_int_equal(temporary_name_stem(".app.json"), 0);
    assert_int_equal(temporary_name_stem(".tmp"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(temporary_names_are_told_from_ordinary_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
