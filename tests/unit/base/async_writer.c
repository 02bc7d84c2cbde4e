/* The queue's limit, its order, and readers that are stuck or gone. */
#include "base/async_writer.h"
#include "base/fd.h"
#include "base/file.h"
#include "tests/support/unit.h"
#include <limits.h>
#include <unistd.h>

static bool put(struct async_writer *writer, const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, text);
    return async_writer_put(writer, &line);
}

static void a_full_queue_drops_all_but_forced_lines_and_keeps_the_order(void **state)
{
    (void)state;
    for (enum async_mode mode = ASYNC_LINES; mode <= ASYNC_BATCHES; mode++) {
        AUTO_BUFFER struct buffer text = {0};
        struct error error;
        int ends[2];
        assert_true(fd_pipe(ends));
        struct async_writer *writer = async_writer_new(ends[1], strlen("one\ntwo\n"), mode);
        async_writer_hold(writer, true);
        assert_true(put(writer, "one\n"));
        assert_true(put(writer, "two\n"));
        assert_false(put(writer, "dropped\n"));
        assert_true(async_writer_force(writer, "forced\n"));
        assert_true(async_writer_drain(writer));
        assert_true(put(writer, "last\n"));
        assert_true(async_writer_drain(writer));
        async_writer_free(writer);
        assert_true(file_read_fd(ends[0], 100, &text, &error));
        assert_string_equal(buffer_text(&text), "one\ntwo\nforced\nlast\n");
        fd_close(&ends[0]);
    }
}

static void a_reader_that_has_gone_neither_stalls_nor_kills_the_writer(void **state)
{
    int ends[2];
    (void)state;
    assert_true(fd_pipe(ends));
    fd_close(&ends[0]);
    struct async_writer *writer = async_writer_new(ends[1], 100, ASYNC_BATCHES);
    assert_true(put(writer, "one\n"));
    assert_true(async_writer_drain(writer));
    async_writer_free(writer);
}

static void a_write_to_a_pipe_ends_at_a_line_break(void **state)
{
    char lines[3 * PIPE_BUF];
    (void)state;
    memset(lines, 'x', sizeof lines);
    lines[9] = lines[PIPE_BUF - 1] = lines[2 * PIPE_BUF + 9] = lines[sizeof lines - 1] = '\n';
    assert_int_equal(fd_atomic_lines(lines, sizeof lines), PIPE_BUF);
    assert_int_equal(fd_atomic_lines(lines + PIPE_BUF, sizeof lines - PIPE_BUF), PIPE_BUF + 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_all_but_forced_lines_and_keeps_the_order),
        cmocka_unit_test(a_reader_that_has_gone_neither_stalls_nor_kills_the_writer),
        cmocka_unit_test(a_write_to_a_pipe_ends_at_a_line_break),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
