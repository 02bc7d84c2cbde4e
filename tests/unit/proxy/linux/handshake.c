/* The last packet of a handshake with a server, which may wait for the client's first bytes. */
#include "tests/support/proxy_rig.h"
#include "tests/support/unit.h"
#include <poll.h>

static bool origin_knows(const struct rig *rig)
{
    return poll(&(struct pollfd){.fd = rig->origin, .events = POLLIN}, 1, 0) == 1;
}

static int granted_client(struct rig *rig)
{
    int near = rig_request(rig, "127.0.0.1", "");
    assert_int_equal(rig_status(rig, near), 200);
    return near;
}

static void speak_first(struct rig *rig, int near)
{
    rig_send(near, "hello", 5);
    rig_turn(rig);
    rig_expect(rig, rig_accept(rig), "hello", 5);
}

/* A client whose server doesn't know of it yet. A busy machine can use up the wait in one try. */
static int held_client(struct rig *rig)
{
    for (int tries = 0; tries < 10; tries++) {
        int near = granted_client(rig);
        if (!origin_knows(rig))
            return near;
        speak_first(rig, near);
    }
    fail_msg("no handshake was held");
    return -1;
}

static void the_first_tunnel_to_a_port_is_not_held(void **state)
{
    granted_client(*state);
    assert_true(origin_knows(*state));
}

static void where_clients_speak_first_it_goes_with_their_bytes(void **state)
{
    speak_first(*state, held_client(*state));
}

/* The kernel by itself would send it only after 200 ms. */
static void it_goes_alone_if_the_client_stays_silent(void **state)
{
    struct rig *rig = *state;
    int near = held_client(rig);
    rig_idle(rig, 40);
    assert_true(origin_knows(rig));
    rig_send(rig_accept(rig), "banner", 6);
    rig_expect(rig, near, "banner", 6);
    granted_client(rig);
    assert_true(origin_knows(rig));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_first_tunnel_to_a_port_is_not_held),
        TEST(where_clients_speak_first_it_goes_with_their_bytes),
        TEST(it_goes_alone_if_the_client_stays_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
