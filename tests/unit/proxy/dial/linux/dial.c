/* Dials inside the network of tests/isolate, with a scripted DNS server on the same event loop. */
#include "tests/support/unit.h"

#include "base/cursor.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/dial/outbound.h"
#include "tests/support/net_policy.h"
#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#define LIVE "198.51.100.1"
#define DEAD "198.51.100.2"
#define CLOSED "198.51.100.3"
#define OWN "192.0.2.1"
#define PORT "7000"

struct dial_fixture {
    struct event_base *base;
    struct net_policy made;
    struct sink sink;
    struct context context;
    struct outbound *outbound;
    int fds[8];
    size_t fd_count;

    struct event *dns;
    const char *records[2]; /* the addresses of every name but missing.* */
    uint32_t ttl;
    bool mute_six, mute_four;
    struct buffer asked; /* the names of A queries, each followed by a space */
    size_t queries;
};

struct dial_outcome {
    enum dial_status status;
    bool done;
    char address[ADDRESS_TEXT_SIZE], detail[400];
};

static void add_records(const struct dial_fixture *fixture, uint16_t type, struct buffer *reply)
{
    for (size_t i = 0; i < COUNT_OF(fixture->records) && fixture->records[i]; i++) {
        struct address address = host_of(fixture->records[i]).address;
        if ((type == 1) != (address.family == AF_INET))
            continue;
        reply->data[7]++;
        buffer_add_u16(reply, 0xc00c);
        buffer_add_u16(reply, type);
        buffer_add_u16(reply, 1);
        buffer_add_u32(reply, fixture->ttl);
        buffer_add_u16(reply, type == 1 ? 4 : 16);
        buffer_add(reply, address.bytes, type == 1 ? 4 : 16);
    }
}

static void on_query(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct dial_fixture *fixture = argument;
    uint8_t query[512];
    struct sockaddr_storage peer;
    socklen_t peer_size = sizeof peer;
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer reply = {0};
    ssize_t size = recvfrom(fd, query, sizeof query, 0, (struct sockaddr *)&peer, &peer_size);
    assert_true(size > 12);
    struct cursor in = cursor_over(query + 12, (size_t)size - 12);
    for (uint8_t length; (length = cursor_u8(&in));)
        buffer_printf(&name, "%s%.*s", name.size ? "." : "", length, cursor_bytes(&in, length));
    uint16_t type = cursor_u16(&in);
    if (type == 1) {
        buffer_printf(&fixture->asked, "%s ", name.data);
        fixture->queries++;
    }
    if (type == 1 ? fixture->mute_four : fixture->mute_six)
        return;
    bool missing = text_starts(name.data, "missing.") && !text_ends(name.data, ".found.test");
    buffer_add(&reply, query, (size_t)(in.at + 2 - query));
    memcpy(reply.data + 2, (uint8_t[]){0x81, missing ? 0x83 : 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, 10);
    if (!missing)
        add_records(fixture, type, &reply);
    assert_true(sendto(fd, reply.data, reply.size, 0, (struct sockaddr *)&peer, peer_size) > 0);
}

static int open_socket(struct dial_fixture *fixture, int type, const char *where, bool bound)
{
    struct endpoint endpoint = endpoint_of(where);
    struct sockaddr_storage address;
    socklen_t size = address_to_socket(&endpoint.host.address, endpoint.port, &address);
    int fd = socket(address.ss_family, type, 0), on = 1;
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), 0);
    assert_int_equal((bound ? bind : connect)(fd, (struct sockaddr *)&address, size), 0);
    return fixture->fds[fixture->fd_count++] = fd;
}

static void serve(struct dial_fixture *fixture, const char *where)
{
    assert_int_equal(listen(open_socket(fixture, SOCK_STREAM, where, true), 4096), 0);
}

/* A listener whose queue is full ignores further connections, as a dead host does. */
static void fill_accept_queue(struct dial_fixture *fixture)
{
    assert_int_equal(listen(open_socket(fixture, SOCK_STREAM, DEAD ":" PORT, true), 0), 0);
    open_socket(fixture, SOCK_STREAM, DEAD ":" PORT, false);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static int set_up(void **state)
{
    static const char *const no_variables[] = {NULL};
    struct dial_fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    fixture->base = event_base_new();
    fixture->context.environment = no_variables;
    fixture->records[0] = LIVE;
    fixture->ttl = 300;
    write_file("/etc/hosts", "");
    write_file("/etc/resolv.conf", "nameserver 127.0.0.1\n");
    net_policy_make(&fixture->made, (struct net_words){.allow = "*",
                                                       .deny = "*.secret.test",
                                                       .deny_addresses = "10.99.0.0/24"});
    fixture->outbound = outbound_new(fixture->base, &fixture->made.policy, &fixture->context,
                                     &fixture->sink, &fixture->made.error);
    assert_non_null(fixture->outbound);
    fixture->dns = event_new(fixture->base, open_socket(fixture, SOCK_DGRAM, "127.0.0.1:53", true),
                             EV_READ | EV_PERSIST, on_query, fixture);
    serve(fixture, LIVE ":" PORT);
    return event_add(fixture->dns, NULL);
}

static int tear_down(void **state)
{
    struct dial_fixture *fixture = *state;
    outbound_free(fixture->outbound);
    event_free(fixture->dns);
    event_base_free(fixture->base);
    net_policy_free(&fixture->made);
    buffer_free(&fixture->asked);
    for (size_t i = 0; i < fixture->fd_count; i++)
        fd_close(&fixture->fds[i]);
    free(fixture);
    return 0;
}

static void on_done(void *argument, const struct dial_result *result)
{
    struct dial_outcome *outcome = argument;
    assert_false(outcome->done);
    outcome->done = true;
    outcome->status = result->status;
    text_copy(outcome->address, sizeof outcome->address, result->address ? result->address : "");
    text_copy(outcome->detail, sizeof outcome->detail, result->detail ? result->detail : "");
    assert_int_equal(result->stream != NULL, result->status == DIAL_CONNECTED);
}

static struct dial *begin(struct dial_fixture *fixture, const char *name, uint32_t timeout_ms,
                          struct dial_outcome *outcome)
{
    struct dial_request request = {
        .rules = fixture->made.rules, .target = {host_of(name), 7000}, .timeout_ms = timeout_ms};
    *outcome = (struct dial_outcome){0};
    struct dial *dial = outbound_dial(fixture->outbound, &request, on_done, outcome);
    assert_true(dial && !outcome->done);
    return dial;
}

static struct dial_outcome finish(struct dial_fixture *fixture, const struct dial_outcome *outcome)
{
    while (!outcome->done)
        assert_int_equal(event_base_loop(fixture->base, EVLOOP_ONCE), 0);
    return *outcome;
}

static struct dial_outcome dial(struct dial_fixture *fixture, const char *name)
{
    struct dial_outcome outcome;
    begin(fixture, name, 0, &outcome);
    return finish(fixture, &outcome);
}

static void run_for(struct dial_fixture *fixture, struct timeval time)
{
    event_base_loopexit(fixture->base, &time);
    event_base_dispatch(fixture->base);
}

static void dials_of_one_name_share_a_look_up_and_then_the_cache(void **state)
{
    struct dial_fixture *fixture = *state;
    struct dial_outcome outcomes[20];
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        begin(fixture, "a.test", 0, &outcomes[i]);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        assert_int_equal(finish(fixture, &outcomes[i]).status, DIAL_CONNECTED);
    assert_string_equal(dial(fixture, "A.test.").address, LIVE);
    assert_string_equal(buffer_text(&fixture->asked), "a.test ");
}

static void an_answer_is_dropped_when_its_ttl_ends(void **state)
{
    struct dial_fixture *fixture = *state;
    fixture->ttl = 1;
    fixture->records[0] = CLOSED;
    assert_int_equal(dial(fixture, "a.test").status, DIAL_REFUSED);
    fixture->records[0] = LIVE;
    run_for(fixture, (struct timeval){1, 100000});
    assert_int_equal(dial(fixture, "a.test").status, DIAL_CONNECTED);
}

static void the_cache_evicts_the_least_recently_used_name(void **state)
{
    struct dial_fixture *fixture = *state;
    fixture->records[0] = "10.99.0.1"; /* denied, so that no connections are made */
    for (int i = 0; i <= 4096; i++) {
        char name[32];
        text_format(name, sizeof name, "n%d.test", i);
        assert_int_equal(dial(fixture, name).status, DIAL_DENIED);
        if (i == 100)
            dial(fixture, "n0.test");
    }
    size_t before = fixture->queries;
    dial(fixture, "n0.test");
    assert_int_equal(fixture->queries, before);
    dial(fixture, "n1.test");
    assert_int_equal(fixture->queries, before + 1);
}

static void the_hosts_file_comes_first_and_is_followed_as_it_changes(void **state)
{
    struct dial_fixture *fixture = *state;
    serve(fixture, OWN ":" PORT);
    assert_string_equal(dial(fixture, "a.test").address, LIVE);
    write_file("/etc/hosts", "\xef\xbb\xbf" OWN "\tx.test  A.Test. # b.test\r\nnonsense b.test");
    assert_string_equal(dial(fixture, "a.test").address, OWN);
    assert_int_equal(dial(fixture, "x.test").status, DIAL_CONNECTED);
    assert_string_equal(dial(fixture, "b.test").address, LIVE);
    assert_string_equal(buffer_text(&fixture->asked), "a.test b.test ");
}

static void dns_that_points_at_this_host_is_denied(void **state)
{
    struct dial_fixture *fixture = *state;
    serve(fixture, OWN ":" PORT);
    serve(fixture, "127.0.0.1:" PORT);
    fixture->records[0] = OWN;
    assert_int_equal(dial(fixture, "own.test").status, DIAL_DENIED);
    assert_int_equal(dial(fixture, OWN).status, DIAL_DENIED);
    fixture->records[0] = "::ffff:127.0.0.1";
    fixture->records[1] = "127.0.0.1";
    assert_int_equal(dial(fixture, "loop.test").status, DIAL_DENIED);
    fixture->records[0] = "127.0.0.1";
    fixture->records[1] = LIVE;
    assert_string_equal(dial(fixture, "mixed.test").address, LIVE);
}

static void a_search_domain_never_leads_to_a_denied_name(void **state)
{
    struct dial_fixture *fixture = *state;
    write_file("/etc/resolv.conf", "nameserver 127.0.0.1\nsearch secret.test no.test found.test\n");
    assert_int_equal(dial(fixture, "missing").status, DIAL_CONNECTED);
    assert_int_equal(dial(fixture, "missing.x").status, DIAL_CONNECTED);
    assert_string_equal(buffer_text(&fixture->asked),
                        "missing.no.test missing.found.test missing.x "
                        "missing.x.no.test missing.x.found.test ");
}

static void a_missing_name_is_told_from_a_silent_server(void **state)
{
    struct dial_fixture *fixture = *state;
    struct dial_outcome outcome;
    assert_int_equal(dial(fixture, "missing.test").status, DIAL_NO_SUCH_HOST);
    fixture->mute_four = fixture->mute_six = true;
    begin(fixture, "a.test", 50, &outcome);
    assert_int_equal(finish(fixture, &outcome).status, DIAL_TIMED_OUT);
    assert_non_null(strstr(outcome.detail, "can't look up a.test"));
}

static void an_unanswered_ipv6_query_holds_nothing_up(void **state)
{
    struct dial_fixture *fixture = *state;
    struct dial_outcome outcome;
    fixture->mute_six = true;
    begin(fixture, "a.test", 8000, &outcome); /* less than the query takes to fail */
    assert_int_equal(finish(fixture, &outcome).status, DIAL_CONNECTED);
}

static void a_dead_or_closed_first_address_is_skipped(void **state)
{
    struct dial_fixture *fixture = *state;
    fill_accept_queue(fixture);
    fixture->records[0] = DEAD;
    fixture->records[1] = LIVE;
    assert_string_equal(dial(fixture, "a.test").address, LIVE);
    struct dial_outcome outcome;
    begin(fixture, "a.test", 0, &outcome);
    for (int turn = 0; turn < 10; turn++) /* too soon for the attempt delay to end */
        event_base_loop(fixture->base, EVLOOP_NONBLOCK);
    assert_string_equal(outcome.address, LIVE);
    fixture->records[0] = CLOSED;
    assert_string_equal(dial(fixture, "b.test").address, LIVE);
    fixture->records[0] = "2001:db8:9::1"; /* no route */
    assert_string_equal(dial(fixture, "c.test").address, LIVE);
}

static void a_dial_ends_at_its_deadline(void **state)
{
    struct dial_fixture *fixture = *state;
    struct dial_outcome outcome;
    fill_accept_queue(fixture);
    begin(fixture, DEAD, 50, &outcome);
    assert_int_equal(finish(fixture, &outcome).status, DIAL_TIMED_OUT);
    assert_string_equal(outcome.address, DEAD);
}

static void a_cancelled_dial_is_silent_and_spares_those_that_share_its_look_up(void **state)
{
    struct dial_fixture *fixture = *state;
    struct dial_outcome unstarted, connecting, resolving, kept;
    fill_accept_queue(fixture);
    dial_cancel(begin(fixture, "a.test", 0, &unstarted));
    struct dial *first = begin(fixture, DEAD, 0, &connecting);
    struct dial *second = begin(fixture, "a.test", 0, &resolving);
    begin(fixture, "a.test", 0, &kept);
    event_del(fixture->dns);
    event_base_loop(fixture->base, EVLOOP_NONBLOCK);
    dial_cancel(first);
    dial_cancel(second);
    event_add(fixture->dns, NULL);
    assert_int_equal(finish(fixture, &kept).status, DIAL_CONNECTED);
    assert_false(unstarted.done || connecting.done || resolving.done);
}

int main(void)
{
    if (!getenv("SCRATCH") || !getenv("BUILD_ROOT")) {
        print_error("This test rewrites /etc/hosts, so run it with tests/run unit/dial.\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(dials_of_one_name_share_a_look_up_and_then_the_cache,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_answer_is_dropped_when_its_ttl_ends, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_cache_evicts_the_least_recently_used_name, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_hosts_file_comes_first_and_is_followed_as_it_changes,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(dns_that_points_at_this_host_is_denied, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_search_domain_never_leads_to_a_denied_name, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_missing_name_is_told_from_a_silent_server, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_unanswered_ipv6_query_holds_nothing_up, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_dead_or_closed_first_address_is_skipped, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_dial_ends_at_its_deadline, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_cancelled_dial_is_silent_and_spares_those_that_share_its_look_up, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
