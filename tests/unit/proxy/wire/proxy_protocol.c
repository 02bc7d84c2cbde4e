#include "proxy/wire/proxy_protocol.h"

#include "tests/support/unit.h"
#include <string.h>

#define BYTES(text) text, sizeof(text) - 1
#define SIGNATURE "\r\n\r\n\0\r\nQUIT\n"

/* `source` is NULL for the balancer's own connection. */
static void assert_header(const char *bytes, size_t size, const char *source)
{
    struct proxy_protocol_header header;
    char followed[256] = {0}, text[ADDRESS_TEXT_SIZE];
    for (size_t part = 0; part < size; part++)
        assert_int_equal(proxy_protocol_parse(&header, bytes, part), PARSE_INCOMPLETE);
    memcpy(followed, bytes, size);
    assert_int_equal(proxy_protocol_parse(&header, followed, sizeof followed), PARSE_DONE);
    assert_int_equal(header.size, size);
    assert_int_equal(header.has_source, source != NULL);
    if (source) {
        address_format(&header.source, text);
        assert_string_equal(text, source);
    }
}

static void assert_invalid(const char *bytes, size_t size)
{
    assert_int_equal(proxy_protocol_parse(&(struct proxy_protocol_header){0}, bytes, size),
                     PARSE_INVALID);
}

static void both_versions_give_the_source(void **state)
{
    (void)state;
    assert_header(BYTES("PROXY TCP4 10.1.1.1 10.0.0.1 1 3128\r\n"), "10.1.1.1");
    assert_header(BYTES("PROXY TCP6 2001:db8::1 ::1 1 3128\r\n"), "2001:db8::1");
    assert_header(BYTES("PROXY TCP6 ::ffff:10.1.1.1 ::1 1 3128\r\n"), "10.1.1.1");
    assert_header(BYTES(SIGNATURE "\x21\x11\0\x10\12\1\1\1\12\0\0\1\0\1\0\2\4\0\1x"), "10.1.1.1");
}

static void a_health_check_has_no_source(void **state)
{
    (void)state;
    assert_header(BYTES("PROXY UNKNOWN\r\n"), NULL);
    assert_header(BYTES(SIGNATURE "\x20\0\0\0"), NULL);
}

static void a_malformed_header_is_invalid(void **state)
{
    (void)state;
    assert_invalid(BYTES("GET"));
    assert_invalid(BYTES("PROXY \n"));
    assert_invalid(BYTES("PROXY TCP4 10.1.1.1\r\n"));
    assert_invalid(BYTES("PROXY TCP4 ::1 ::1 1 2\r\n"));
    assert_invalid(BYTES("PROXY TCP4 10.1.1.1 10.0.0.1 1 65536\r\n"));
    assert_invalid(BYTES("PROXY TCP4 10.1.1.1 10.0.0.1 1 2\0x\r\n"));
    assert_invalid(BYTES(SIGNATURE "\x11\x11\0\0"));
    assert_invalid(BYTES(SIGNATURE "\x21\x11\0\4abcd"));
    assert_invalid(BYTES(SIGNATURE "\x21\x11\xff\xff"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_give_the_source),
        cmocka_unit_test(a_health_check_has_no_source),
        cmocka_unit_test(a_malformed_header_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
