#include "tests/support/unit.h"

#include "base/table.h"

static void a_table_agrees_with_an_array_through_adds_and_removals(void **state)
{
    (void)state;
    static struct item {
        struct table_key key;
        uint32_t number;
        bool present;
    } items[500];
    struct table table = {0};
    unsigned seed = 1;
    for (uint32_t i = 0; i < COUNT_OF(items); i++)
        items[i] = (struct item){{&items[i].number, sizeof i}, i, false};
    for (int round = 0; round < 3000; round++) {
        struct item *item = &items[(size_t)rand_r(&seed) % COUNT_OF(items)];
        if (item->present)
            table_remove(&table, &item->key);
        else
            assert_true(table_add(&table, &item->key));
        item->present = !item->present;
        size_t count = 0;
        for (uint32_t i = 0; i < COUNT_OF(items); i++) {
            assert_ptr_equal(table_find(&table, &i, sizeof i), items[i].present ? &items[i] : NULL);
            count += items[i].present;
        }
        assert_int_equal(table.count, count);
    }
    table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_agrees_with_an_array_through_adds_and_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
