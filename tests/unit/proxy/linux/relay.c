/* The relay under backpressure, through pipes and by copying. */
#include "base/clock.h"
#include "proxy/session.h"
#include "tests/support/proxy_rig.h"
#include "tests/support/unit.h"
#include <errno.h>
#include <string.h>

enum {
    TOTAL = 24 << 20,
    PERIOD = 65521,
};

/* One direction of a test stream, whose bytes depend on their position. */
struct relay_transfer {
    int from, to;
    size_t sent, received;
};

static uint8_t pattern[2 * PERIOD];

static bool push(struct relay_transfer *transfer)
{
    size_t left = TOTAL - transfer->sent;
    ssize_t size =
        send(transfer->from, pattern + transfer->sent % PERIOD, left < PERIOD ? left : PERIOD, 0);
    assert_true(size >= 0 || errno == EAGAIN);
    transfer->sent += size > 0 ? (size_t)size : 0;
    return size > 0;
}

static void pull(struct relay_transfer *transfer)
{
    uint8_t bytes[PERIOD];
    ssize_t size = recv(transfer->to, bytes, sizeof bytes, 0);
    assert_true(size > 0 || (size < 0 && errno == EAGAIN));
    if (size > 0) {
        assert_true(memcmp(bytes, pattern + transfer->received % PERIOD, (size_t)size) == 0);
        transfer->received += (size_t)size;
    }
}

static void push_until_stuck(struct rig *rig, struct relay_transfer *transfer)
{
    for (int refusals = 0; refusals < 20; rig_turn(rig))
        refusals = push(transfer) ? 0 : refusals + 1;
    assert_true(transfer->sent < TOTAL);
}

static size_t count_pipes(const struct rig *rig, bool lent)
{
    size_t count = 0;
    for (size_t i = 0; i < PIPE_POOL_SIZE; i++) {
        const struct pipe *pipe = &rig->proxy->streams.pipes.pipes[i];
        count += lent ? pipe->lent : pipe->open;
    }
    return count;
}

static struct relay_transfer joined(struct rig *rig)
{
    int ends[4];
    for (int i = 0; i < 4; i += 2) {
        ends[i] = rig_connect(rig, rig->origin_port);
        ends[i + 1] = rig_accept(rig);
        rig->end_count--;
    }
    proxy_join(rig->proxy, ends[1], ends[3]);
    return (struct relay_transfer){ends[0], ends[2]};
}

static void stall_then_finish_both_ways(struct rig *rig)
{
    struct relay_transfer up = joined(rig), down = {up.to, up.from};
    push_until_stuck(rig, &up);
    push_until_stuck(rig, &down);
    const struct session *session = rig->proxy->sessions;
    assert_true(session->server.out.bytes.size <= sizeof rig->proxy->streams.scratch);
    for (uint64_t deadline = clock_ms() + 60000; up.received + down.received < 2UL * TOTAL;) {
        assert_true(clock_ms() < deadline);
        push(&up);
        push(&down);
        rig_turn(rig);
        pull(&up);
        pull(&down);
    }
    assert_int_equal(count_pipes(rig, true), 0);
    assert_null(session->client.out.bytes.data);
    assert_null(session->server.out.bytes.data);
}

static void spliced_bytes_arrive_whole_and_an_idle_tunnel_holds_nothing(void **state)
{
    stall_then_finish_both_ways(*state);
    assert_in_range(count_pipes(*state, false), 1, 2);
}

static void copied_bytes_arrive_whole_and_an_idle_tunnel_holds_nothing(void **state)
{
    struct rig *rig = *state;
    rig->proxy->streams.pipes.retry_at = UINT64_MAX;
    stall_then_finish_both_ways(rig);
    assert_int_equal(count_pipes(rig, false), 0);
}

static void stalled_tunnels_that_hold_every_pipe_stop_no_other(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < PIPE_POOL_SIZE + 2; i++) {
        struct relay_transfer stalled = joined(rig);
        push_until_stuck(rig, &stalled);
    }
    struct relay_transfer last = joined(rig);
    for (uint64_t deadline = clock_ms() + 60000; last.received < TOTAL; rig_turn(rig)) {
        assert_true(clock_ms() < deadline);
        push(&last);
        pull(&last);
    }
}

static void a_pipe_that_a_broken_tunnel_left_full_is_not_lent_again(void **state)
{
    struct rig *rig = *state;
    struct relay_transfer broken = joined(rig);
    push_until_stuck(rig, &broken);
    assert_int_equal(connect(broken.to, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)), 0);
    rig_expect_reset(rig, broken.from);
    stall_then_finish_both_ways(rig);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

int main(void)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)((uint32_t)(i % PERIOD) * 2654435761U >> 24);
    const struct CMUnitTest tests[] = {
        TEST(spliced_bytes_arrive_whole_and_an_idle_tunnel_holds_nothing),
        TEST(copied_bytes_arrive_whole_and_an_idle_tunnel_holds_nothing),
        TEST(stalled_tunnels_that_hold_every_pipe_stop_no_other),
        TEST(a_pipe_that_a_broken_tunnel_left_full_is_not_lent_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
