#include "tests/support/unit.h"

#include "base/text.h"
#include "netns/dns.h"
#include "netns/fake_ip.h"
#include <string.h>

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define TYPE_A "\0\1\0\1"
#define PARSE(query, bytes) dns_parse(query, (const uint8_t *)(bytes), sizeof(bytes) - 1)

static const struct address fake_ip = {AF_INET, {198, 18, 0, 2}};

static void an_answer_echoes_the_question_in_its_own_letter_case(void **state)
{
    (void)state;
    static const char expected[] = "\x12\x34\x85\x80\0\1\0\1\0\0\0\0\2oK\4Test\0" TYPE_A
                                   "\xc0\x0c" TYPE_A "\0\0\x0e\x10\0\4\xc6\x12\0\2";
    struct dns_query query;
    uint8_t reply[DNS_MAX_REPLY];
    assert_true(PARSE(&query, HEADER "\2oK\4Test\0" TYPE_A "whatever follows"));
    assert_int_equal(query.refusal, DNS_NO_ERROR);
    assert_string_equal(query.name.text, "ok.test");
    assert_int_equal(dns_reply(&query, DNS_NO_ERROR, &fake_ip, reply), sizeof expected - 1);
    assert_memory_equal(reply, expected, sizeof expected - 1);
}

static void an_address_of_another_type_is_left_out(void **state)
{
    (void)state;
    struct dns_query query;
    uint8_t reply[DNS_MAX_REPLY];
    assert_true(PARSE(&query, HEADER "\2ok\4test\0\0\x1c\0\1"));
    assert_int_equal(dns_reply(&query, DNS_NO_ERROR, &fake_ip, reply), 12 + 13);
    assert_int_equal(reply[7], 0);
}

static void what_is_no_host_name_is_refused_before_any_rule_sees_it(void **state)
{
    (void)state;
#define ROW(bytes, code)                                                                           \
    {                                                                                              \
        bytes, sizeof(bytes) - 1, code                                                             \
    }
    static const struct {
        const char *bytes;
        size_t size;
        enum dns_code code;
    } rows[] = {
        ROW(HEADER "\7ok.test\0" TYPE_A, DNS_NO_SUCH_NAME),
        ROW(HEADER "\3x\0y\2ok\4test\0" TYPE_A, DNS_NO_SUCH_NAME),
        ROW(HEADER "\3x\ny\2ok\4test\0" TYPE_A, DNS_NO_SUCH_NAME),
        ROW(HEADER "\003192\0010\0012\0011\0" TYPE_A, DNS_NO_SUCH_NAME),
        ROW(HEADER "\0" TYPE_A, DNS_NO_SUCH_NAME),
        ROW(HEADER "\xc0\x0c" TYPE_A, DNS_FORMAT_ERROR),
        ROW(HEADER "\2ok\4test\0\0\1\0", DNS_FORMAT_ERROR),
        ROW(HEADER "\2ok\4te", DNS_FORMAT_ERROR),
        ROW(HEADER "\2ok\4test\0\0\1\0\3", DNS_NOT_IMPLEMENTED),
        ROW("\x12\x34\1\0\0\2\0\0\0\0\0\0\2ok\0" TYPE_A "\2ok\0" TYPE_A, DNS_FORMAT_ERROR),
        ROW("\x12\x34\x28\0\0\1\0\0\0\0\0\0\2ok\0" TYPE_A, DNS_NOT_IMPLEMENTED),
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct dns_query query;
        assert_true(dns_parse(&query, (const uint8_t *)rows[i].bytes, rows[i].size));
        if (query.refusal != rows[i].code)
            fail_msg("row %zu gave %d", i, query.refusal);
    }
}

static void replies_and_truncated_packets_get_no_reply(void **state)
{
    (void)state;
    struct dns_query query;
    assert_false(PARSE(&query, "\x12\x34\x81\0\0\1\0\0\0\0\0\0\2ok\0" TYPE_A));
    assert_false(PARSE(&query, "\x12\x34\1\0\0\1"));
    assert_false(PARSE(&query, ""));
}

static enum dns_code refusal_of_name(size_t last_label)
{
    AUTO_BUFFER struct buffer packet = {0};
    struct dns_query query;
    buffer_add(&packet, HEADER, 12);
    for (size_t label = 0; label < 4; label++) {
        size_t size = label < 3 ? 63 : last_label;
        buffer_add_u8(&packet, (uint8_t)size);
        while (size--)
            buffer_add_char(&packet, 'a');
    }
    buffer_add(&packet, "\0" TYPE_A, 5);
    assert_true(dns_parse(&query, (const uint8_t *)packet.data, packet.size));
    return query.refusal;
}

static void a_name_may_have_253_characters_and_no_more(void **state)
{
    (void)state;
    assert_int_equal(refusal_of_name(61), DNS_NO_ERROR);
    assert_int_equal(refusal_of_name(62), DNS_FORMAT_ERROR);
}

static struct host numbered(unsigned number)
{
    struct host host = {0};
    text_format(host.text, sizeof host.text, "n%u.test", number);
    return host;
}

static void each_name_keeps_an_address_of_its_own_up_to_the_limit(void **state)
{
    (void)state;
    struct fake_ips fake_ips = {0};
    struct address address;
    struct host name, found;
    bool fresh;
    for (unsigned i = 0; i < 2 * FAKE_IP_MAX; i++) {
        name = numbered(i % FAKE_IP_MAX);
        assert_true(fake_ip_assign(&fake_ips, &name, &address, &fresh));
        assert_int_equal(fresh, i < FAKE_IP_MAX);
        assert_true(address.bytes[0] == 198 && (address.bytes[1] | 1) == 19);
        fake_ip_host_at(&fake_ips, &address, &found);
        assert_string_equal(found.text, name.text);
    }
    name = numbered(FAKE_IP_MAX);
    assert_false(fake_ip_assign(&fake_ips, &name, &address, &fresh));
    fake_ip_free(&fake_ips);
}

static void an_address_that_was_never_given_stands_for_itself(void **state)
{
    (void)state;
    static const struct address others[] = {
        {AF_INET, {198, 18, 0, 1}}, {AF_INET, {198, 18, 0, 3}}, {AF_INET6, {198, 18, 0, 2}}};
    struct fake_ips fake_ips = {0};
    struct host name = numbered(0), found;
    struct address address;
    bool fresh;
    assert_true(fake_ip_assign(&fake_ips, &name, &address, &fresh));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        fake_ip_host_at(&fake_ips, &others[i], &found);
        assert_true(found.is_address);
    }
    fake_ip_free(&fake_ips);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_echoes_the_question_in_its_own_letter_case),
        cmocka_unit_test(an_address_of_another_type_is_left_out),
        cmocka_unit_test(what_is_no_host_name_is_refused_before_any_rule_sees_it),
        cmocka_unit_test(replies_and_truncated_packets_get_no_reply),
        cmocka_unit_test(a_name_may_have_253_characters_and_no_more),
        cmocka_unit_test(each_name_keeps_an_address_of_its_own_up_to_the_limit),
        cmocka_unit_test(an_address_that_was_never_given_stands_for_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
