/* Tests the socket client against the real socket server, and against faulty replies. */
#include "tests/support/unit.h"

#include "base/fd.h"
#include "netns/channel.h"
#include "netns/linux/netlink.h"
#include "netns/linux/socket_client.h"
#include "netns/socket_server.h"
#include <errno.h>
#include <event2/event.h>
#include <sys/socket.h>

struct socket_fixture {
    struct event_base *base;
    struct socket_client *socket_client;
    int init;
    size_t sockets, failures;
    int code;
};

static int set_up(void **state)
{
    struct socket_fixture *rig = calloc(1, sizeof *rig);
    struct error error;
    int pair[2];
    *state = rig;
    if (!rig || !channel_open(pair, &error))
        return -1;
    rig->base = event_base_new();
    rig->socket_client = socket_client_new(rig->base, pair[0], &error);
    rig->init = pair[1];
    return rig->socket_client ? 0 : -1;
}

static int tear_down(void **state)
{
    struct socket_fixture *rig = *state;
    socket_client_free(rig->socket_client);
    event_base_free(rig->base);
    fd_close(&rig->init);
    free(rig);
    return 0;
}

static void count(void *argument, int fd, int code)
{
    struct socket_fixture *rig = argument;
    ++*(fd < 0 ? &rig->failures : &rig->sockets);
    rig->code = code;
    fd_close(&fd);
}

static bool ask(struct socket_fixture *rig)
{
    struct error error;
    return socket_client_request(rig->socket_client, SOCKET_TCP4, count, rig, &error);
}

/* Sends a claim of success with `fd`, if there is one, and lets the host read it. */
static void answer_with(struct socket_fixture *rig, uint8_t type, int fd)
{
    struct error error;
    assert_true(channel_send(rig->init, type, "\0\0\0", 4, &fd, fd >= 0, &error));
    fd_close(&fd);
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
}

static void a_stalled_init_blocks_nothing_and_later_serves_every_request(void **state)
{
    struct socket_fixture *rig = *state;
    size_t asked = 0;
    while (ask(rig))
        asked++;
    assert_in_range(asked, 10000, 100000);
    for (size_t turn = 0; turn < asked && rig->sockets < asked; turn++) {
        assert_true(socket_server_serve(rig->init));
        event_base_loop(rig->base, EVLOOP_NONBLOCK);
    }
    assert_int_equal(rig->sockets, asked);
}

static void only_the_kind_of_socket_that_was_asked_for_is_taken(void **state)
{
    struct socket_fixture *rig = *state;
    int pipe[2];
    assert_true(fd_pipe(pipe));
    const int wrong[] = {pipe[0], pipe[1], fd_socket(AF_UNIX, SOCK_STREAM, 0),
                         fd_socket(AF_INET, SOCK_DGRAM, 0), -1};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_true(ask(rig));
        answer_with(rig, BRIDGE_SOCKET, wrong[i]);
    }
    assert_int_equal(rig->failures, COUNT_OF(wrong));
    assert_true(ask(rig));
    answer_with(rig, BRIDGE_SOCKET, fd_socket(AF_INET, SOCK_STREAM, 0));
    assert_int_equal(rig->sockets, 1);
}

static void an_unrequested_answer_closes_the_channel(void **state)
{
    struct socket_fixture *rig = *state;
    answer_with(rig, BRIDGE_SOCKET, fd_socket(AF_INET, SOCK_STREAM, 0));
    assert_false(ask(rig));
    assert_false(socket_server_serve(rig->init));
}

static void requests_are_cancelled_when_the_init_goes(void **state)
{
    struct socket_fixture *rig = *state;
    for (int i = 0; i < 3 * BRIDGE_WINDOW; i++)
        assert_true(ask(rig));
    fd_close(&rig->init);
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
    assert_int_equal(rig->failures, 3 * BRIDGE_WINDOW);
    assert_int_equal(rig->code, ECANCELED);
}

static void a_socket_of_our_own_network_is_never_configured(void **state)
{
    (void)state;
    const struct socket_shape *shape = socket_shape_of(SOCKET_ROUTE);
    AUTO_FD int fd = fd_socket(shape->family, shape->type, shape->protocol);
    assert_true(fd >= 0);
    assert_false(netlink_is_foreign(fd));
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED(a_stalled_init_blocks_nothing_and_later_serves_every_request),
        RIGGED(only_the_kind_of_socket_that_was_asked_for_is_taken),
        RIGGED(an_unrequested_answer_closes_the_channel),
        RIGGED(requests_are_cancelled_when_the_init_goes),
        cmocka_unit_test(a_socket_of_our_own_network_is_never_configured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
