#include "proxy/wire/credentials.h"
#include "proxy/wire/http_body.h"
#include "proxy/wire/http_message.h"
#include "tests/support/unit.h"
#include <string.h>

#define GET "GET http://ok.test/ HTTP/1.1\r\n"

static enum parse_status parse(struct http_head *head, const char *text)
{
    return http_parse_request(head, text, strlen(text), &(size_t){0});
}

static void assert_rewritten(const char *text, const char *parent, const char *wanted)
{
    AUTO_BUFFER struct buffer out = {0};
    struct http_head head;
    struct http_request request = {0};
    struct error error;
    assert_int_equal(parse(&head, text), PARSE_DONE);
    assert_true(http_request_from_head(&request, &head, NULL, &error));
    http_write_request(&out, &request,
                       &(struct http_hop){head.minor, head.persistent, parent != NULL, parent});
    http_request_free(&request);
    assert_string_equal(buffer_text(&out), wanted);
}

static void a_head_is_incomplete_until_its_last_byte(void **state)
{
    (void)state;
    static const char text[] = "\r\n" GET "A:  b \r\nC:d\n\r\n";
    struct http_head head;
    size_t scanned = 0;
    for (size_t size = 0; size < strlen(text); size++)
        assert_int_equal(http_parse_request(&head, text, size, &scanned), PARSE_INCOMPLETE);
    assert_int_equal(http_parse_request(&head, text, strlen(text), &scanned), PARSE_DONE);
    assert_int_equal(head.size, strlen(text));
    assert_true(span_is(http_field(&head, "a"), "b") && span_is(http_field(&head, "c"), "d"));
}

static void ambiguous_heads_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        GET "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        GET "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        GET "Content-Length: +1\r\n\r\n",
        GET "Content-Length: 1, 1\r\n\r\n",
        GET "Content-Length:\r\n\r\n",
        GET "Content-Length: 99999999999999999999\r\n\r\n",
        GET "Content-Length : 1\r\n\r\n",
        GET "Transfer-Encoding: chunked, identity\r\n\r\n",
        GET "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n",
        GET "A: b\r\n c\r\n\r\n",
        GET "A: b\rHost: bad.test\r\n\r\n",
        GET "no colon\r\n\r\n",
        "GET http://ok.test/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        "GET http://ok.test/a b HTTP/1.1\r\n\r\n",
        "GET  http://ok.test/ HTTP/1.1\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\n",
        "\x16\x03\x01",
    };
    struct http_head head;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (parse(&head, texts[i]) != PARSE_INVALID || head.refusal != 400)
            fail_msg("not refused: %s", texts[i]);
}

static void heads_have_limits(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer text = {0};
    struct http_head head;
    buffer_printf(&text, GET "A: %0*d\r\n\r\n", (int)(HTTP_HEAD_LIMIT - strlen(GET) - 7), 0);
    assert_int_equal(parse(&head, text.data), PARSE_DONE);
    buffer_truncate(&text, text.size - 4);
    buffer_add_text(&text, "0\r\n\r\n");
    assert_int_equal(parse(&head, text.data), PARSE_INVALID);
    assert_int_equal(head.refusal, 431);
    buffer_truncate(&text, strlen(GET));
    for (int i = 0; i <= HTTP_FIELD_LIMIT; i++)
        buffer_add_text(&text, "A: b\r\n");
    buffer_add_text(&text, "\r\n");
    assert_int_equal(parse(&head, text.data), PARSE_INVALID);
    assert_int_equal(head.refusal, 431);
}

static void the_origin_sees_the_urls_host_and_no_field_for_the_proxy(void **state)
{
    (void)state;
    assert_rewritten(
        "POST HTTP://OK.test.:8080?q#f HTTP/1.1\r\nHost: bad.test\r\nX: 1\r\nY: 2\r\n"
        "Proxy-Authorization: secret\r\nConnection: x, content-length\r\n"
        "Content-Length: 03\r\ncontent-length: 3\r\n\r\n",
        NULL, "POST /?q HTTP/1.1\r\nHost: ok.test:8080\r\nY: 2\r\nContent-Length: 3\r\n\r\n");
    assert_rewritten("GET http://ok.test#@bad.test/ HTTP/1.0\r\n\r\n", NULL,
                     "GET / HTTP/1.0\r\nHost: ok.test\r\nConnection: close\r\n\r\n");
}

static void a_parent_sees_the_whole_url_and_its_own_password(void **state)
{
    (void)state;
    assert_rewritten("GET http://[2001:DB8::1]:80/a HTTP/1.1\r\nProxy-Authorization: ours\r\n\r\n",
                     "theirs",
                     "GET http://[2001:db8::1]/a HTTP/1.1\r\nHost: [2001:db8::1]\r\n"
                     "Proxy-Authorization: theirs\r\n\r\n");
}

static void an_edit_can_not_split_a_field(void **state)
{
    (void)state;
    static const char *const edits[][2] = {{"A", "b\r\nC: d"}, {"A: b\r\nC", "d"}, {"", "d"}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        AUTO_BUFFER struct buffer out = {0};
        struct http_response response = {0};
        http_response_set_status(&response, 403, "no\r\nway");
        http_fields_add(&response.fields, span_of("a"), span_of("1"));
        http_fields_add(&response.fields, span_of("A"), span_of("2"));
        http_fields_set(&response.fields, "A", http_fields_get(&response.fields, "A"));
        http_write_response(&out, &response, false);
        assert_string_equal(out.data, "HTTP/1.1 403 no??way\r\nA: 1\r\nConnection: close\r\n\r\n");
        assert_false(out.failed);
        http_fields_set(&response.fields, edits[i][0], edits[i][1]);
        http_write_response(&out, &response, false);
        assert_true(out.failed);
        http_response_free(&response);
    }
}

static struct http_body scan_chunks(const char *text, size_t step, size_t *taken)
{
    struct http_body body = {.state = BODY_SIZE_START};
    size_t size = strlen(text), last = 1;
    for (*taken = 0; last; *taken += last)
        last = http_body_scan(&body, text + *taken, size - *taken < step ? size - *taken : step);
    return body;
}

static void a_chunked_body_ends_at_the_same_byte_however_it_arrives(void **state)
{
    (void)state;
    static const char text[] =
        "5;a=\"b\"\r\n0\r\n\r\n\r\n0A \r\n0123456789\r\n0\r\nT: v\r\n\r\nNEXT";
    for (size_t step = 1; step < sizeof text; step++) {
        size_t taken;
        assert_int_equal(scan_chunks(text, step, &taken).state, BODY_DONE);
        assert_string_equal(text + taken, "NEXT");
    }
}

static void ambiguous_chunks_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "1\nx\r\n", "1\r\nxx\r\n",      "1\r\nx\n", "-1\r\n",
        "0x1\r\n",  "1;a\nb\r\n",       "\r\n",     "1 1\r\n",
        "0\r\n\n",  "0\r\nGET / x\r\n", "\x10\r\n", "10000000000000000\r\n",
    };
    size_t taken;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (scan_chunks(texts[i], 100, &taken).state != BODY_INVALID)
            fail_msg("not refused: %s", texts[i]);
    AUTO_BUFFER struct buffer endless = {0};
    buffer_printf(&endless, "1;%0*d", (int)HTTP_FRAMING_LIMIT, 0);
    assert_int_equal(scan_chunks(endless.data, 100, &taken).state, BODY_INVALID);
}

static enum http_body_state body_of(const char *text, const char *method)
{
    struct http_head head;
    assert_int_equal(http_parse_response(&head, text, strlen(text), &(size_t){0}), PARSE_DONE);
    return http_response_body(&head, method).state;
}

static void some_responses_have_no_body_whatever_they_say(void **state)
{
    (void)state;
    assert_int_equal(body_of("HTTP/1.1 200\r\nContent-Length: 5\r\n\r\n", "GET"), BODY_COUNTED);
    assert_int_equal(body_of("HTTP/1.1 200\r\nContent-Length: 5\r\n\r\n", "HEAD"), BODY_DONE);
    assert_int_equal(body_of("HTTP/1.1 304 x\r\nContent-Length: 5\r\n\r\n", "GET"), BODY_DONE);
    assert_int_equal(body_of("HTTP/1.1 204 x\r\n\r\n", "GET"), BODY_DONE);
    assert_int_equal(body_of("HTTP/1.0 200 OK\n\n", "GET"), BODY_UNTIL_CLOSE);
}

static void basic_credentials_are_decoded(void **state)
{
    (void)state;
    static const char *const bad[] = {
        "Basic", "Basic ", "Basic YQ==", "Bearer YTpi", "Basic YTo*", "Basic YToAYg=="};
    struct credentials credentials;
    assert_true(credentials_from_basic(&credentials, "basic  YTpiOmM=", 15));
    assert_string_equal(credentials.user, "a");
    assert_string_equal(credentials.password, "b:c");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(credentials_from_basic(&credentials, bad[i], strlen(bad[i])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_is_incomplete_until_its_last_byte),
        cmocka_unit_test(ambiguous_heads_are_refused),
        cmocka_unit_test(heads_have_limits),
        cmocka_unit_test(the_origin_sees_the_urls_host_and_no_field_for_the_proxy),
        cmocka_unit_test(a_parent_sees_the_whole_url_and_its_own_password),
        cmocka_unit_test(an_edit_can_not_split_a_field),
        cmocka_unit_test(a_chunked_body_ends_at_the_same_byte_however_it_arrives),
        cmocka_unit_test(ambiguous_chunks_are_refused),
        cmocka_unit_test(some_responses_have_no_body_whatever_they_say),
        cmocka_unit_test(basic_credentials_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
