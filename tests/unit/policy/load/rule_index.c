#include "policy/load/rule_index.h"
#include "tests/support/unit.h"

static struct rule rules[] = {{"git push *"}, {"git push origin"}, {"gitk"}, {"npm"}};

static void rules_are_found_by_their_first_whole_words(void **state)
{
    AUTO_RULE_INDEX struct rule_index index = {0};
    (void)state;
    assert_null(rule_index_within(&index, "git"));
    assert_true(rule_index_add(&index, &(struct rule_list){rules, COUNT_OF(rules)}));
    const struct rule_chain *found = rule_index_within(&index, "git *");
    assert_string_equal(found->rule.text, "git push *");
    assert_string_equal(found->next->rule.text, "git push origin");
    assert_null(found->next->next);
    assert_null(rule_index_within(&index, "git pu"));
    assert_non_null(rule_index_within(&index, "*"));
}

static void wider_rules_are_found_shortest_first(void **state)
{
    AUTO_RULE_INDEX struct rule_index index = {0};
    size_t at = 0;
    (void)state;
    assert_true(rule_index_add(&index, &(struct rule_list){rules, COUNT_OF(rules)}));
    assert_string_equal(rule_index_next_wider(&index, "git push origin x", &at)->text,
                        "git push *");
    assert_string_equal(rule_index_next_wider(&index, "git push origin x", &at)->text,
                        "git push origin");
    assert_null(rule_index_next_wider(&index, "git push origin x", &at));
    assert_null(rule_index_next_wider(&index, "npmx i", &(size_t){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_are_found_by_their_first_whole_words),
        cmocka_unit_test(wider_rules_are_found_shortest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
