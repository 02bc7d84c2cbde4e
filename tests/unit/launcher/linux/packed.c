/* What goes into the packed outcomes comes out the same. */
#include "launcher/history/linux/packed.h"

#include "tests/support/unit.h"

static void assert_same_state(struct file_state found, const struct file_state *wanted)
{
    AUTO_BUFFER struct buffer one = {0};
    AUTO_BUFFER struct buffer other = {0};
    file_state_encode(&found, &one);
    file_state_encode(wanted, &other);
    assert_memory_equal(one.data, other.data, FILE_STATE_ENCODED_SIZE);
}

static void every_pair_of_states_comes_back_with_its_flags_and_extra_bytes(void **state)
{
    static const struct file_state states[] = {
        {0},
        {S_IFREG | 0644, 100, 1, 128, {1700000000, 999999999}, {64, 5000, 7}, 9},
        {S_IFDIR | 0700, 0, 2, 127, {-1, 0}, {63, 4999, 0}, 0},
        {UINT16_MAX,
         UINT32_MAX,
         UINT32_MAX,
         UINT64_MAX,
         {INT32_MIN, 1},
         {UINT64_MAX, UINT64_C(1) << 63, INT64_MAX},
         UINT64_MAX},
    };
    enum {
        COUNT = COUNT_OF(states) * COUNT_OF(states)
    };
    struct packed_outcomes packed = {0};
    struct outcome outcomes[COUNT];
    uint32_t places[COUNT];
    (void)state;
    for (size_t i = 0; i < COUNT; i++) {
        outcomes[i] =
            (struct outcome){{"/a", states[i / COUNT_OF(states)], cursor_over("x\0yz", i % 5)},
                             states[i % COUNT_OF(states)],
                             (uint8_t)i};
        assert_true(packed_add(&packed, &outcomes[i], &places[i]));
    }
    for (size_t i = 0; i < COUNT; i++) {
        struct outcome found = packed_outcome(&packed, places[i]);
        assert_same_state(packed_before(&packed, places[i]), &outcomes[i].record.before);
        assert_same_state(found.record.before, &outcomes[i].record.before);
        assert_same_state(found.after, &outcomes[i].after);
        assert_int_equal(found.flags, i);
        assert_int_equal(found.record.extra.left, i % 5);
        assert_memory_equal(found.record.extra.at, "x\0yz", i % 5);
        assert_int_equal(found.record.extra.at[i % 5], 0);
    }
    buffer_free(&packed.bytes);
}

static void paths_come_back_whatever_their_length_and_neighbours(void **state)
{
    static char longest[PATH_MAX], too_long[PATH_MAX + 1];
    const char *paths[] = {"/",     "/a",    "/a/b",   "/a/c",   "/a/b/c", "/a/d",
                           "/ab/c", longest, too_long, too_long, "/a",     "/"};
    struct packed_outcomes packed = {0};
    uint32_t places[COUNT_OF(paths)];
    char space[PATH_MAX];
    (void)state;
    for (size_t i = 0; i < PATH_MAX; i++)
        too_long[i] = i % 100 ? 'x' : '/';
    memcpy(longest, too_long, PATH_MAX - 1);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_true(packed_add(&packed, &(struct outcome){.record.path = paths[i]}, &places[i]));
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_string_equal(packed_path(&packed, places[i], space), paths[i]);
    buffer_free(&packed.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_states_comes_back_with_its_flags_and_extra_bytes),
        cmocka_unit_test(paths_come_back_whatever_their_length_and_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
