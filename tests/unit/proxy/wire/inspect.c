#include "proxy/wire/inspect.h"

#include "tests/support/client_hello.h"
#include "tests/support/unit.h"
#include <string.h>

#define BYTES(text) text, sizeof(text) - 1

static const char retry_request[] =
    "\x16\x03\x03\x00\x58\x02\x00\x00\x54\x03\x03\xcf\x21\xad\x74\xe5\x9a\x61\x11\xbe\x1d\x8c\x02"
    "\x1e\x65\xb8\x91\xc2\xa2\x11\x16\x7a\xbb\x8c\x5e\x07\x9e\x09\xe2\xc8\xa8\x33\x9c";
static const char server_hello[] = "\x16\x03\x03\x00\x58\x02\x00\x00\x54\x03\x03 any other random";

static struct finding from_client(struct inspector *inspector, const void *bytes, size_t size)
{
    struct finding finding;
    inspect_client(inspector, bytes, size, false, &finding);
    return finding;
}

static struct finding from_server(struct inspector *inspector, const void *bytes, size_t size)
{
    struct finding finding;
    inspect_server(inspector, bytes, size, false, &finding);
    assert_int_equal(finding.cleared, size);
    return finding;
}

static struct finding at_start(const void *bytes, size_t size)
{
    return from_client(&(struct inspector){.tls = true}, bytes, size);
}

static struct finding with_extensions(const struct buffer *extensions)
{
    AUTO_BUFFER struct buffer wire = {0};
    add_hello_with(&wire, extensions, 16384);
    return at_start(wire.data, wire.size);
}

static struct inspector after_a_hello(void)
{
    AUTO_BUFFER struct buffer wire = {0};
    struct inspector inspector = {.tls = true};
    add_hello(&wire, "ok.test");
    assert_int_equal(from_client(&inspector, wire.data, wire.size).cleared, wire.size);
    return inspector;
}

static void a_hello_is_held_until_its_last_byte_however_it_is_cut(void **state)
{
    (void)state;
    static const size_t record_sizes[] = {1, 2, 3, 4, 5, 47, 512, 16384};
    static const char key_share[2000];
    AUTO_BUFFER struct buffer extensions = {0};
    buffer_add_u16(&extensions, 51);
    buffer_add_u16(&extensions, sizeof key_share);
    buffer_add(&extensions, key_share, sizeof key_share);
    add_name_extension(&extensions, BYTES("BAD.test."));
    for (size_t i = 0; i < COUNT_OF(record_sizes); i++) {
        AUTO_BUFFER struct buffer wire = {0};
        struct inspector inspector = {.tls = true};
        add_hello_with(&wire, &extensions, record_sizes[i]);
        for (size_t size = 0; size < wire.size; size++) {
            struct finding early = from_client(&inspector, wire.data, size);
            assert_true(early.kind == FOUND_NOTHING && early.cleared == 0);
        }
        struct finding finding = from_client(&inspector, wire.data, wire.size);
        assert_int_equal(finding.kind, FOUND_HELLO);
        assert_int_equal(finding.cleared, wire.size);
        assert_string_equal(finding.hello.name.text, "bad.test");
    }
}

static void a_hello_need_not_name_a_server(void **state)
{
    (void)state;
    struct finding finding = with_extensions(&(struct buffer){0});
    assert_int_equal(finding.kind, FOUND_HELLO);
    assert_false(finding.hello.named);
}

static void names_that_servers_could_read_differently_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t size;
    } names[] = {{BYTES("bad.test\0.ok.test")},
                 {BYTES("")},
                 {BYTES("b\xc3\xbc.test")},
                 {BYTES("ok.test:443")}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_BUFFER struct buffer extensions = {0};
        add_name_extension(&extensions, names[i].text, names[i].size);
        assert_int_equal(with_extensions(&extensions).kind, FOUND_BAD_HELLO);
    }
    AUTO_BUFFER struct buffer twice = {0};
    add_name_extension(&twice, BYTES("ok.test"));
    assert_int_equal(with_extensions(&twice).kind, FOUND_HELLO);
    add_name_extension(&twice, BYTES("bad.test"));
    assert_int_equal(with_extensions(&twice).kind, FOUND_BAD_HELLO);
}

static void records_that_would_hide_a_hello_are_refused(void **state)
{
    (void)state;
    assert_int_equal(at_start(BYTES("\x15\x03\x01\x00\x02\x01\x5a")).kind, FOUND_BAD_HELLO);
    assert_int_equal(at_start(BYTES("\x15\x00\x00\x00\x02\x01\x5a")).kind, FOUND_BAD_HELLO);
    assert_int_equal(at_start(BYTES("\x14\x03\x03\x00\x01\x01")).kind, FOUND_BAD_HELLO);
    assert_int_equal(at_start(BYTES("\x16\x03\x01\x00\x00\x16")).kind, FOUND_BAD_HELLO);
    assert_int_equal(at_start(BYTES("\x16\x00\x00\x00\x50\x01")).kind, FOUND_BAD_HELLO);
    assert_int_equal(at_start(BYTES("\x16\x03\x01\x00\x04\x01\x01\x00\x00")).kind, FOUND_BAD_HELLO);
}

static void a_hello_that_is_cut_short_never_passes(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer wire = {0};
    struct finding finding;
    add_hello(&wire, "bad.test");
    inspect_client(&(struct inspector){.tls = true}, wire.data, wire.size - 1, true, &finding);
    assert_int_equal(finding.kind, FOUND_BAD_HELLO);
    assert_int_equal(finding.cleared, 0);
}

static void other_protocols_pass_at_once(void **state)
{
    (void)state;
    assert_int_equal(at_start(BYTES("G")).cleared, 1);
    assert_int_equal(at_start(BYTES("S")).cleared, 1);
    assert_int_equal(at_start(BYTES("\x16\x01\x00\x00\x07\x00\x00\x00")).cleared, 8);
    assert_int_equal(from_client(&(struct inspector){0}, BYTES("\x16\x03")).cleared, 2);
}

static void the_hello_after_a_retry_request_is_found(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer second = {0};
    struct inspector inspector = after_a_hello();
    add_hello(&second, "bad.test");
    assert_int_equal(from_client(&inspector, BYTES("\x14\x03\x03\x00\x01\x01\x16")).cleared, 6);
    assert_int_equal(from_client(&inspector, second.data, second.size).cleared, 0);
    for (size_t i = 0; i < sizeof retry_request - 1; i++)
        from_server(&inspector, retry_request + i, 1);
    struct finding finding = from_client(&inspector, second.data, second.size);
    assert_int_equal(finding.kind, FOUND_HELLO);
    assert_string_equal(finding.hello.name.text, "bad.test");
    assert_false(inspect_wants_client(&inspector) || inspect_wants_server(&inspector));
}

static void early_data_does_not_wait_for_the_server(void **state)
{
    (void)state;
    struct inspector inspector = after_a_hello();
    assert_int_equal(from_client(&inspector, BYTES("\x17\x03\x03\x00\x04\x16\x03")).cleared, 7);
    assert_int_equal(from_client(&inspector, BYTES("\x16\x03\x16")).cleared, 2);
}

static void an_encrypted_message_is_not_taken_for_a_hello(void **state)
{
    (void)state;
    struct inspector inspector = after_a_hello();
    from_server(&inspector, BYTES(server_hello));
    struct finding finding = from_client(&inspector, BYTES("\x16\x03\x03\x00\x28\x01\xff\xff"));
    assert_int_equal(finding.kind, FOUND_NOTHING);
    assert_int_equal(finding.cleared, 8);
}

static void an_ssh_banner_is_found_from_either_side_in_pieces(void **state)
{
    (void)state;
    struct inspector client = {0}, server = {0}, neither = {0};
    assert_int_equal(from_client(&client, BYTES("SS")).kind, FOUND_NOTHING);
    assert_int_equal(from_client(&client, BYTES("H-2.0-x")).kind, FOUND_SSH);
    assert_int_equal(from_server(&server, BYTES("S")).kind, FOUND_NOTHING);
    assert_int_equal(from_server(&server, BYTES("SH-")).kind, FOUND_SSH);
    assert_int_equal(from_client(&neither, BYTES("xSSH-")).kind, FOUND_NOTHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hello_is_held_until_its_last_byte_however_it_is_cut),
        cmocka_unit_test(a_hello_need_not_name_a_server),
        cmocka_unit_test(names_that_servers_could_read_differently_are_refused),
        cmocka_unit_test(records_that_would_hide_a_hello_are_refused),
        cmocka_unit_test(a_hello_that_is_cut_short_never_passes),
        cmocka_unit_test(other_protocols_pass_at_once),
        cmocka_unit_test(the_hello_after_a_retry_request_is_found),
        cmocka_unit_test(early_data_does_not_wait_for_the_server),
        cmocka_unit_test(an_encrypted_message_is_not_taken_for_a_hello),
        cmocka_unit_test(an_ssh_banner_is_found_from_either_side_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
