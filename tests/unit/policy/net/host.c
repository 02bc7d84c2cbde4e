#include "tests/support/unit.h"

#include "base/text.h"
#include "policy/net/address_range.h"
#include "tests/support/net_policy.h"
#include <string.h>

static void every_spelling_of_a_host_has_one_form(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"A.Test.", "a.test"},
        {"a_b.ok.test", "a_b.ok.test"},
        {"bücher.test", "xn--bcher-kva.test"},
        {"BU\u0308CHER.test.", "xn--bcher-kva.test"},
        {"XN--BCHER-KVA.test", "xn--bcher-kva.test"},
        {"a_b.bücher.test", "a_b.xn--bcher-kva.test"},
        {"faß.test", "xn--fa-hia.test"},
        {"ｂａｄ。test", "bad.test"},
        {"b\u00adad.test", "bad.test"},
        {"1a.test", "1a.test"},
        {"1.2.3.4a", "1.2.3.4a"},
        {"192.0.2.1.", "192.0.2.1"},
        {"3221225985", "192.0.2.1"},
        {"0xC0.0.2.1", "192.0.2.1"},
        {"0300.0.02.01", "192.0.2.1"},
        {"0xc0000201", "192.0.2.1"},
        {"192.513", "192.0.2.1"},
        {"１９２.０.２.１", "192.0.2.1"},
        {"::ffff:192.0.2.1", "192.0.2.1"},
        {"[::FFFF:c000:201]", "192.0.2.1"},
        {"[2001:DB8:0:0::01]", "2001:db8::1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct host host = host_of(cases[i][0]), clean = host_of(cases[i][1]);
        assert_string_equal(host.text, cases[i][1]);
        assert_int_equal(host.is_address, clean.is_address);
        assert_true(host_equal(&host, &clean) && address_equal(&host.address, &clean.address));
    }
    assert_true(host_of("3221225985").is_address);
    assert_false(host_of("1.2.3.4a").is_address);
}

static void a_malformed_host_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",
        ".",
        "a..test",
        ".a.test",
        "a.test..",
        "a b.test",
        " a.test",
        "a\r.ok.test",
        "a\n.ok.test",
        "a%eth0.ok.test",
        "fe80::1%lo",
        "[fe80::1%25lo]",
        "[bad.test]",
        "[192.0.2.1]",
        "[::1",
        "[]",
        "a@b.test",
        "a/b.test",
        "*.a.test",
        "1.2.3.4.5",
        "256.0.0.1",
        "1.2.3.256",
        "4294967296",
        "08.0.0.1",
        "a.test.1",
        "a.0x7f",
        "\xff.test",
        "ü\r\n.ok.test",
        "ü／x.test",
        "\u00ad",
    };
    struct host host;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (host_parse(&host, cases[i], strlen(cases[i]), &error))
            fail_msg("case %zu was read as %s", i, host.text);
    assert_false(host_parse(&host, "bad.test\0.ok.test", 17, &error));
    assert_false(host_parse(&host, "ü.test\0.ok.test", 16, &error));
    assert_false(host_parse(&host, "::1\0x", 5, &error));
}

static void a_name_may_be_as_long_as_dns_allows(void **state)
{
    (void)state;
    char name[2000];
    struct host host;
    struct error error;
    memset(name, 'a', sizeof name);
    assert_true(host_parse(&host, name, 63, &error));
    assert_false(host_parse(&host, name, 64, &error));
    name[63] = name[127] = name[191] = '.';
    assert_true(host_parse(&host, name, 253, &error));
    assert_false(host_parse(&host, name, 254, &error));
    assert_false(host_parse(&host, name, sizeof name, &error));
    name[253] = '.';
    assert_true(host_parse(&host, name, 254, &error));
}

static void an_endpoint_needs_a_port_in_range(void **state)
{
    (void)state;
    static const char *const bad[] = {
        "a.test",     "a.test:", "a.test:0", "a.test:65536", "a.test:-1", "a.test:+1",
        "a.test:1x",  ":80",     "::1:80",   "[::1]",        "[::1]x:80", "[bad.test]:443",
        "a.test:1:2", "",
    };
    struct endpoint endpoint;
    struct error error;
    char text[ENDPOINT_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(endpoint_parse(&endpoint, bad[i], strlen(bad[i]), 0, &error));
    static const char *const good[][2] = {
        {"A.test.:65535", "a.test:65535"}, {"[0::1]:1", "[::1]:1"}, {"[::1]", "[::1]:443"}};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        endpoint = endpoint_of(good[i][0]);
        endpoint_format(&endpoint, text);
        assert_string_equal(text, good[i][1]);
    }
}

static void an_address_survives_a_socket_address(void **state)
{
    (void)state;
    static const char *const cases[] = {"192.0.2.1", "2001:db8::1"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct address sent = host_of(cases[i]).address, received;
        struct sockaddr_storage storage;
        uint16_t port;
        assert_true(address_to_socket(&sent, 8443, &storage) > 0);
        assert_true(address_from_socket(&received, &port, (struct sockaddr *)&storage));
        assert_true(address_equal(&sent, &received));
        assert_int_equal(port, 8443);
    }
}

static void a_range_ends_at_its_prefix(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"172.16.0.0/12", "172.31.255.255", "172.32.0.0"},
        {" 10.1.2.3/8 ", "10.0.0.0", "11.0.0.0"},
        {"192.0.2.1", "192.0.2.1", "192.0.2.0"},
        {"0.0.0.0/0", "192.0.2.1", "::2"},
        {"[fd00::]/7", "fc00::1", "fe00::"},
        {"::ffff:192.0.2.0/120", "192.0.2.255", "192.0.3.0"},
    };
    static const char *const bad[] = {
        "",       "a.test",      "10.0.0.0/33", "10.0.0.0/",       "10/8",
        "::/129", "010.0.0.0/8", "10.0.0.1:80", "::ffff:1.2.3.4/8"};
    struct address_range range;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct host inside = host_of(cases[i][1]), outside = host_of(cases[i][2]);
        assert_true(address_range_parse(&range, cases[i][0], &error));
        assert_true(address_range_has(&range, &inside.address));
        assert_false(address_range_has(&range, &outside.address));
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(address_range_parse(&range, bad[i], &error));
}

static void a_range_depends_on_each_bit_of_its_prefix_and_no_other(void **state)
{
    (void)state;
    const struct address first = {AF_INET6};
    for (unsigned prefix = 0; prefix <= 128; prefix++) {
        const struct address_range range = {first, (uint8_t)prefix};
        for (unsigned bit = 0; bit < 128; bit++) {
            struct address other = first;
            other.bytes[bit / 8] = (uint8_t)(0x80 >> bit % 8);
            assert_int_equal(address_range_has(&range, &other), bit >= prefix);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_host_has_one_form),
        cmocka_unit_test(a_malformed_host_is_refused),
        cmocka_unit_test(a_name_may_be_as_long_as_dns_allows),
        cmocka_unit_test(an_endpoint_needs_a_port_in_range),
        cmocka_unit_test(an_address_survives_a_socket_address),
        cmocka_unit_test(a_range_ends_at_its_prefix),
        cmocka_unit_test(a_range_depends_on_each_bit_of_its_prefix_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
