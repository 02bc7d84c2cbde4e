#include "proxy/service/stats.h"

#include "tests/support/unit.h"

static int open_stats(void **state)
{
    *state = stats_new(&(struct error){0});
    return *state ? 0 : -1;
}

static int close_stats(void **state)
{
    stats_free(*state);
    return 0;
}

static unsigned admitted(struct stats *stats, unsigned tries, uint64_t now_ms)
{
    unsigned count = 0;
    while (tries--)
        count += stats_admit_request(stats, 1, 10, now_ms);
    return count;
}

static void a_rate_allows_a_seconds_worth_at_once_and_saves_no_more(void **state)
{
    assert_int_equal(admitted(*state, 100, 5000), 10);
    assert_int_equal(admitted(*state, 100, 5099), 0);
    assert_int_equal(admitted(*state, 100, 5300), 3);
    assert_int_equal(admitted(*state, 100, 99000), 10);
}

static void only_a_dead_workers_connections_are_subtracted(void **state)
{
    struct stats *stats = *state;
    assert_true(stats_add_connection(stats, 0, 2, 3) && stats_add_connection(stats, 1, 2, 3) &&
                stats_add_connection(stats, 1, 2, 3));
    assert_false(stats_add_connection(stats, 0, 2, 3));
    stats_clear_slot(stats, 1);
    stats_clear_slot(stats, 1);
    assert_int_equal(stats->clients[2].open, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_allows_a_seconds_worth_at_once_and_saves_no_more),
        cmocka_unit_test(only_a_dead_workers_connections_are_subtracted),
    };
    return cmocka_run_group_tests(tests, open_stats, close_stats);
}
