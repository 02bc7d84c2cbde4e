#include "base/clock.h"
#include "base/text.h"
#include "tests/support/client_hello.h"
#include "tests/support/net_policy.h"
#include "tests/support/proxy_rig.h"
#include "tests/support/unit.h"
#include <event2/event.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define BYTES(text) text, sizeof(text) - 1

static void shorten_timeouts(struct rig *rig, uint64_t idle)
{
    proxy_set_timeouts(rig->proxy, (struct proxy_timeouts){100, 100, idle});
}

static void await_question(struct rig *rig, bool open)
{
    for (int i = 0; i < 30000 && (rig->answer != NULL) != open; i++)
        rig_idle(rig, 1);
    assert_true((rig->answer != NULL) == open);
}

static void give_answer(struct rig *rig, bool allowed)
{
    await_question(rig, true);
    sink_answer *answer = rig->answer;
    rig->answer = NULL;
    answer(rig->answer_argument, allowed);
}

static void a_handshake_has_a_deadline(void **state)
{
    struct rig *rig = *state;
    char byte;
    int near, far;
    shorten_timeouts(rig, 0);
    int silent = rig_connect(rig, rig->proxy_port), http = rig_connect(rig, rig->proxy_port);
    int socks = rig_connect(rig, rig->proxy_port);
    rig_send(http, BYTES("CONNECT 127."));
    rig_send(socks, BYTES("\5\2\0"));
    assert_int_equal(rig_status(rig, http), 408);
    assert_int_equal(rig_receive(rig, silent, &byte, 1), 0);
    assert_int_equal(rig_receive(rig, socks, &byte, 1), 0);
    rig_tunnel(rig, &near, &far);
    rig_send(near, BYTES("\x16\3\1\2\0\1"));
    rig_expect_reset(rig, far);
}

static void a_transfer_has_no_deadline(void **state)
{
    struct rig *rig = *state;
    char request[128];
    int near, far;
    shorten_timeouts(rig, 0);
    rig_tunnel(rig, &near, &far);
    int plain = rig_connect(rig, rig->proxy_port);
    text_format(request, sizeof request, "GET http://127.0.0.1:%u/ HTTP/1.1\r\n\r\n",
                rig->origin_port);
    rig_send(plain, request, strlen(request));
    int plain_far = rig_accept(rig);
    rig_idle(rig, 250);
    rig_send(plain_far, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nla"));
    rig_idle(rig, 250);
    rig_send(plain_far, BYTES("te"));
    rig_send(far, BYTES("late"));
    rig_expect(rig, near, BYTES("late"));
    assert_int_equal(rig_status(rig, plain), 200);
    rig_expect(rig, plain, BYTES("late"));
    assert_int_equal(rig_receive(rig, plain, request, 1), 0);
}

static void an_idle_limit_counts_from_the_last_byte(void **state)
{
    struct rig *rig = *state;
    int near, far;
    shorten_timeouts(rig, 600);
    rig_tunnel(rig, &near, &far);
    rig_idle(rig, 100);
    uint64_t spoke = clock_ms();
    rig_send(near, BYTES("x"));
    rig_expect_reset(rig, near);
    assert_true(clock_ms() - spoke >= 590);
}

static void a_server_that_speaks_first_is_relayed(void **state)
{
    struct rig *rig = *state;
    int near, far;
    rig_tunnel(rig, &near, &far);
    rig_send(far, BYTES("220 ready\r\n"));
    rig_expect(rig, near, BYTES("220 ready\r\n"));
    rig_send(near, BYTES("QUIT\r\n"));
    rig_expect(rig, far, BYTES("QUIT\r\n"));
}

static void each_decision_makes_one_record(void **state)
{
    struct rig *rig = *state;
    AUTO_BUFFER struct buffer hello = {0};
    int near, far;
    assert_int_equal(rig_status(rig, rig_request(rig, "BAD.test", "")), 403);
    rig_tunnel(rig, &near, &far);
    add_hello(&hello, "bad.test");
    rig_send(near, hello.data, hello.size);
    rig_expect_reset(rig, near);
    assert_string_equal(buffer_text(&rig->records), "denied CONNECT 403 bad.test\n"
                                                    "allowed CONNECT 200 127.0.0.1\n"
                                                    "denied CONNECT 200 bad.test\n");
}

static void an_unlisted_host_waits_for_the_users_answer(void **state)
{
    struct rig *rig = *state;
    int near = rig_request(rig, RIG_ASKED_ADDRESS, "");
    give_answer(rig, false);
    assert_int_equal(rig_status(rig, near), 403);
    near = rig_request(rig, RIG_ASKED_ADDRESS, "");
    give_answer(rig, true);
    assert_int_equal(rig_status(rig, near), 200);
    rig->sink.ask = NULL;
    assert_int_equal(rig_status(rig, rig_request(rig, RIG_ASKED_ADDRESS, "")), 403);
}

static void a_question_is_withdrawn_when_its_client_leaves(void **state)
{
    struct rig *rig = *state;
    int near = rig_request(rig, RIG_ASKED_ADDRESS, "");
    await_question(rig, true);
    assert_int_equal(shutdown(near, SHUT_RDWR), 0);
    await_question(rig, false);
}

static void expect_socks(struct rig *rig, const char *sent, size_t size, const char *reply,
                         size_t reply_size)
{
    int fd = rig_connect(rig, rig->proxy_port);
    rig_send(fd, sent, size);
    rig_expect(rig, fd, reply, reply_size);
}

static void a_password_is_required_in_both_protocols(void **state)
{
    struct rig *rig = *state;
    struct error error;
    assert_true(proxy_require_password(rig->proxy, "u", "p", &error));
    const char *wrong = "Proxy-Authorization: Basic dTpx\r\n";
    const char *right = "Proxy-Authorization: Basic dTpw\r\n";
    assert_int_equal(rig_status(rig, rig_request(rig, "127.0.0.1", "")), 407);
    assert_int_equal(rig_status(rig, rig_request(rig, "127.0.0.1", wrong)), 407);
    assert_int_equal(rig_status(rig, rig_request(rig, "127.0.0.1", right)), 200);
    expect_socks(rig, BYTES("\5\1\0"), BYTES("\5\xff"));
    expect_socks(rig, BYTES("\5\2\0\2\1\1u\1q"), BYTES("\5\2\1\1"));
    expect_socks(rig, BYTES("\5\2\0\2\1\1u\1p"), BYTES("\5\2\1\0"));
}

static int adopt(struct rig *rig, const char *host)
{
    struct endpoint target = {.port = rig->origin_port};
    struct error error;
    int near = rig_connect(rig, rig->origin_port), taken = rig_accept(rig);
    rig->end_count--;
    assert_true(host_parse(&target.host, host, strlen(host), &error));
    proxy_adopt(rig->proxy, taken, &target);
    return near;
}

static void an_adopted_connection_is_decided_and_inspected(void **state)
{
    struct rig *rig = *state;
    AUTO_BUFFER struct buffer hello = {0};
    rig_expect_reset(rig, adopt(rig, "bad.test"));
    int near = adopt(rig, "127.0.0.1"), far = rig_accept(rig);
    rig_send(far, BYTES("greetings"));
    rig_expect(rig, near, BYTES("greetings"));
    add_hello(&hello, "bad.test");
    rig_send(near, hello.data, hello.size);
    rig_expect_reset(rig, far);
}

static void bytes_written_before_the_sandbox_ends_are_delivered(void **state)
{
    struct rig *rig = *state;
    char text[16] = "";
    int near = rig_request(rig, "127.0.0.1", "");
    rig_send(near, BYTES("last"));
    assert_int_equal(shutdown(near, SHUT_WR), 0);
    assert_true(proxy_flush(rig->proxy, &(struct flush_limits){.stall_ms = 30000}));
    proxy_free(rig->proxy);
    rig->proxy = NULL;
    int far = rig_accept(rig);
    assert_int_equal(recv(far, text, sizeof text, 0), 4);
    assert_int_equal(recv(far, text, sizeof text, 0), 0);
}

static void without_descriptors_accepting_pauses_and_then_resumes(void **state)
{
    struct rig *rig = *state;
    struct rlimit usual;
    int near, far, turns = 0;
    rig_tunnel(rig, &near, &far);
    int waiting = rig_request(rig, "127.0.0.1", ""), lowest = dup(0);
    assert_int_equal(close(lowest), 0);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest, usual.rlim_max}), 0);
    for (uint64_t end = clock_ms() + 200; clock_ms() < end; turns++)
        event_base_loop(rig->base, EVLOOP_ONCE);
    rig_send(near, BYTES("unharmed"));
    rig_expect(rig, far, BYTES("unharmed"));
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_in_range(turns, 1, 30);
    assert_int_equal(rig_status(rig, waiting), 200);
}

static void new_rules_judge_later_requests_and_leave_open_tunnels_alone(void **state)
{
    struct rig *rig = *state;
    int near, far;
    NET_POLICY(stricter, .allow = "ok.test");
    rig_tunnel(rig, &near, &far);
    proxy_set_ruleset(rig->proxy,
                      &(struct ruleset){.network = stricter.rules, .ssh = rig->ruleset->ssh});
    assert_int_equal(rig_status(rig, rig_request(rig, "127.0.0.1", "")), 403);
    rig_send(near, BYTES("still open"));
    rig_expect(rig, far, BYTES("still open"));
    proxy_set_ruleset(rig->proxy, rig->ruleset);
    rig_tunnel(rig, &near, &far);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_handshake_has_a_deadline),
        TEST(a_transfer_has_no_deadline),
        TEST(an_idle_limit_counts_from_the_last_byte),
        TEST(a_server_that_speaks_first_is_relayed),
        TEST(each_decision_makes_one_record),
        TEST(an_unlisted_host_waits_for_the_users_answer),
        TEST(a_question_is_withdrawn_when_its_client_leaves),
        TEST(a_password_is_required_in_both_protocols),
        TEST(an_adopted_connection_is_decided_and_inspected),
        TEST(bytes_written_before_the_sandbox_ends_are_delivered),
        TEST(new_rules_judge_later_requests_and_leave_open_tunnels_alone),
        TEST(without_descriptors_accepting_pauses_and_then_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
