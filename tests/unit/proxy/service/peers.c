#include "proxy/service/peers.h"

#include "tests/support/unit.h"

static struct address address_of(unsigned number)
{
    return (struct address){AF_INET, {10, 0, (uint8_t)(number >> 8), (uint8_t)number}};
}

/* How many waiting connections a peer gets. */
static unsigned flood(struct peers *peers, unsigned number, bool is_balancer)
{
    const struct address address = address_of(number);
    unsigned count = 0;
    while (count < 100000 && peers_enter(peers, &address, is_balancer))
        count++;
    return count;
}

static void each_flood_leaves_half_of_the_places(void **state)
{
    struct client client = {0};
    const struct service_config config = {.clients = &client, .client_count = 1, .quota = {2048}};
    struct peers *peers = peers_new(&config, 2, 100000);
    (void)state;
    assert_int_equal(flood(peers, 1, false), 1024);
    assert_int_equal(flood(peers, 2, false), 512);
    assert_int_equal(flood(peers, 3, true), 512);
    assert_int_equal(flood(peers, 4, false), 0);
    peers_free(peers);
}

static void a_flood_is_held_to_its_clients_limit_and_to_the_descriptors(void **state)
{
    struct client client = {.quota.connections = 5};
    const struct service_config config = {.clients = &client, .client_count = 1, .quota = {10000}};
    struct peers *peers = peers_new(&config, 1, 1061);
    (void)state;
    assert_int_equal(flood(peers, 1, false), 261);
    client.quota.connections = 0;
    assert_int_equal(flood(peers, 2, false), 400);
    peers_free(peers);
}

static void a_debt_outlasts_the_connection_but_not_thousands_of_other_peers(void **state)
{
    const struct service_config config = {0};
    const struct address address = address_of(0);
    struct peers *peers = peers_new(&config, 1, 1000);
    struct peer *peer = peers_enter(peers, &address, false);
    (void)state;
    for (int i = 0; i < 10; i++) {
        assert_true(peer_can_afford(peer, COST_PASSWORD, 5000));
        peer_charge(peer, COST_PASSWORD, 5000);
    }
    peers_leave(peers, peer, false);
    peer = peers_enter(peers, &address, false);
    assert_false(peer_can_afford(peer, COST_PASSWORD, 5999));
    assert_true(peer_can_afford(peer, COST_PASSWORD, 6000));
    assert_true(peer_can_afford(peer, COST_HANDSHAKE, 5000));
    peers_leave(peers, peer, false);
    for (unsigned number = 1; number < 5000; number++) {
        const struct address other = address_of(number);
        peers_leave(peers, peers_enter(peers, &other, false), false);
    }
    assert_true(peer_can_afford(peers_enter(peers, &address, false), COST_PASSWORD, 5000));
    peers_free(peers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_flood_leaves_half_of_the_places),
        cmocka_unit_test(a_flood_is_held_to_its_clients_limit_and_to_the_descriptors),
        cmocka_unit_test(a_debt_outlasts_the_connection_but_not_thousands_of_other_peers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
