#include "tests/support/unit.h"

#include "base/text.h"
#include "proxy/dial/parent_handshake.h"
#include "tests/support/net_policy.h"
#include <string.h>

#define BYTES(text) text, sizeof(text) - 1
#define CONTEXT(...) (&(struct context){.environment = (const char *const[]){__VA_ARGS__, NULL}})

static void a_proxy_url_gives_scheme_endpoint_and_credentials(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum proxy_scheme scheme;
        uint16_t port;
        const char *user, *password;
    } cases[] = {
        {"p.test:3128", PROXY_HTTP, 3128, "", ""},
        {" HTTPS://P.test/ ", PROXY_HTTPS, 443, "", ""},
        {"socks5h://me:p%40ss%@p.test", PROXY_SOCKS5, 1080, "me", "p@ss%"},
        {"http://CORP%5Cme:a@b/c:d@p.test:8080", PROXY_HTTP, 8080, "CORP\\me", "a@b/c:d"},
        {"http://me:${WORD}@p.test", PROXY_HTTP, 80, "me", "50%25"},
        {"${URL}", PROXY_HTTP, 1, "you", "x"},
    };
    const struct context *context = CONTEXT("WORD=50%25", "URL=http://you:x@p.test:1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct proxy_url url;
        struct error error;
        assert_true(net_proxy_url_valid(cases[i].text, &error));
        assert_true(proxy_url_parse(&url, cases[i].text, context, &error));
        assert_int_equal(url.scheme, cases[i].scheme);
        assert_string_equal(url.endpoint.host.text, "p.test");
        assert_int_equal(url.endpoint.port, cases[i].port);
        assert_string_equal(url.user, cases[i].user);
        assert_string_equal(url.password, cases[i].password);
    }
}

static void neither_an_error_nor_a_redacted_url_shows_the_password(void **state)
{
    (void)state;
    static const char *const bad[] = {
        "ftp://me:secret@p.test",    "http://me:secret",           "http://me:secret@p.test/x",
        "http://me:secret@p.test:0", "http://me:secret%00@p.test", "http://${NONE}:secret@p.test",
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct proxy_url url;
        struct error error;
        assert_false(proxy_url_parse(&url, bad[i], CONTEXT("A=b"), &error));
        assert_null(strstr(error.text, "secret"));
    }
    static const char *const shown[][2] = {
        {"http://me:se@cret@p.test:1", "http://***@p.test:1"},
        {"token@p.test", "***@p.test"},
        {"http://me:${WORD}@p.test", "http://me:${WORD}@p.test"},
    };
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        AUTO_BUFFER struct buffer out = {0};
        proxy_url_redact(shown[i][0], &out);
        assert_string_equal(buffer_text(&out), shown[i][1]);
    }
}

static void the_files_and_variables_that_hold_credentials_are_listed(void **state)
{
    (void)state;
    NET_POLICY(made, .parent = "http://me:${WORD}@p.test", .upstream = "${URL}");
    struct policy_source sources[] = {
        {SOURCE_USER, "/overridden", "{\"parentProxy\": \"http://me:secret@p.test\"}"},
        {SOURCE_PROJECT, "/clean", "{\"parentProxy\": \"http://me:${WORD}@p.test\"}"},
    };
    made.policy.sources = sources;
    made.policy.source_count = COUNT_OF(sources);
    AUTO_STRVEC struct strvec files = {0};
    AUTO_STRVEC struct strvec names = {0};
    proxy_secret_files(&made.policy, &files);
    proxy_secret_variables(&made.policy, &names);
    assert_true(files.count == 1 && strvec_has(&files, "/overridden"));
    assert_true(names.count == 2 && strvec_has(&names, "WORD") && strvec_has(&names, "URL"));
}

static void no_proxy_takes_suffixes_ports_and_ranges(void **state)
{
    (void)state;
    static const char list[] =
        "A.test, .b.test,*.c.test,d.test:80 10.0.0.0/8,::2,[::3]:80,,<local>";
    static const char *const inside[] = {"a.test",    "x.a.test", "b.test", "x.c.test",
                                         "d.test:80", "10.1.1.1", "[::2]",  "[::3]:80"};
    static const char *const outside[] = {"xa.test", "test", "d.test", "11.0.0.1", "[::3]"};
    for (size_t i = 0; i < COUNT_OF(inside); i++) {
        struct endpoint target = endpoint_of(inside[i]);
        assert_true(no_proxy_matches(list, &target));
    }
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        struct endpoint target = endpoint_of(outside[i]);
        assert_false(no_proxy_matches(list, &target));
        assert_true(no_proxy_matches("*", &target));
    }
}

static const char *route(const struct parents *parents, const char *target, bool plain_http)
{
    struct dial_request request = {.target = endpoint_of(target), .plain_http = plain_http};
    const struct parent *parent = parents_choose(parents, &request);
    return parent ? parent->setting : "direct";
}

static void the_policy_comes_before_the_variables(void **state)
{
    (void)state;
    const struct context *context =
        CONTEXT("http_proxy=127.0.0.1:1", "ALL_PROXY=socks5://p.test", "NO_PROXY=near.test");
    NET_POLICY(unset, .allow = "*");
    NET_POLICY(none, .parent = "none");
    NET_POLICY(fixed, .parent = "http://p.test");
    struct parents parents[3] = {0};
    assert_true(parents_load(&parents[0], &unset.policy.network, context, &unset.error));
    assert_true(parents_load(&parents[1], &none.policy.network, context, &unset.error));
    assert_true(parents_load(&parents[2], &fixed.policy.network, context, &unset.error));
    assert_string_equal(route(&parents[0], "a.test", false), "ALL_PROXY");
    assert_string_equal(route(&parents[0], "a.test:81", true), "http_proxy");
    assert_string_equal(route(&parents[0], "near.test", false), "direct");
    assert_string_equal(route(&parents[1], "a.test", false), "direct");
    assert_string_equal(route(&parents[2], "near.test", false), "network.parentProxy");
    assert_string_equal(route(&parents[2], "localhost", false), "direct");
    struct host own = host_of("0.0.0.0");
    parents_drop_own(&parents[0], &own.address, 1);
    assert_string_equal(route(&parents[0], "a.test:81", true), "direct");
    for (size_t i = 0; i < COUNT_OF(parents); i++)
        parents_free(&parents[i]);
}

struct parent_exchange {
    const char *url;
    const char *reply;
    size_t size;
    enum dial_status status;
    const char *sent; /* NULL if it is not of interest */
    size_t sent_size;
};

static void check_exchange(const struct parent_exchange *exchange, size_t piece)
{
    NET_POLICY(made, .parent = exchange->url);
    AUTO_BUFFER struct buffer in = {0};
    struct parents parents = {0};
    struct parent_handshake parent_handshake;
    struct endpoint target = endpoint_of("a.test:258");
    assert_true(parents_load(&parents, &made.policy.network, CONTEXT("A=b"), &made.error));
    buffer_add(&in, exchange->reply, exchange->size);
    buffer_add_text(&in, "220 the server speaks first\r\n\r\n");
    parent_handshake_start(&parent_handshake, parents.roles[PARENT_FIXED], &target);
    size_t used = 0;
    while (used < in.size && !parent_handshake_over(&parent_handshake))
        used += parent_handshake_feed(&parent_handshake, (uint8_t *)in.data + used,
                                      piece < in.size - used ? piece : in.size - used);
    assert_true(parent_handshake_over(&parent_handshake));
    assert_int_equal(parent_handshake.status, exchange->status);
    assert_null(strstr(parent_handshake.detail, "pw"));
    if (parent_handshake.status == DIAL_CONNECTED)
        assert_int_equal(used, exchange->size);
    if (exchange->sent) {
        assert_int_equal(parent_handshake.out.size, exchange->sent_size);
        assert_memory_equal(parent_handshake.out.data, exchange->sent, exchange->sent_size);
    }
    parent_handshake_free(&parent_handshake);
    parents_free(&parents);
}

static void a_handshake_takes_the_reply_and_no_byte_more(void **state)
{
    (void)state;
    static const struct parent_exchange exchanges[] = {
        {"http://me:pw@p", BYTES("HTTP/1.1 200 OK\r\nA: b\r\n\r\n"), DIAL_CONNECTED,
         BYTES("CONNECT a.test:258 HTTP/1.1\r\nHost: a.test:258\r\n"
               "Proxy-Authorization: Basic bWU6cHc=\r\n\r\n")},
        {"http://p", BYTES("HTTP/1.1 100 Wait\r\n\r\nHTTP/1.0 200\n\n"), DIAL_CONNECTED},
        {"http://p", BYTES("HTTP/1.1 403 No\r\n\r\n"), DIAL_DENIED},
        {"http://me:pw@p", BYTES("HTTP/1.1 407 pw is wrong\r\n\r\n"), DIAL_FAILED},
        {"http://p", BYTES("HTTP/1.1 503 Down\r\n\r\n"), DIAL_UNREACHABLE},
        {"http://p", BYTES("HTTP/1.1 2000 OK\r\n\r\n"), DIAL_FAILED},
        {"http://p", BYTES("SSH-2.0"), DIAL_FAILED},
        {"socks5://me:pw@p", BYTES("\5\2\1\0\5\0\0\3\1x\0\0"), DIAL_CONNECTED,
         BYTES("\5\2\0\2\1\2me\2pw\5\1\0\3\6a.test\1\2")},
        {"socks5://p", BYTES("\5\0\5\0\0\1wxyz\0\0"), DIAL_CONNECTED},
        {"socks5://p", BYTES("\5\0\5\0\0\4abcdefghijklmnop\0\0"), DIAL_CONNECTED},
        {"socks5://p", BYTES("\5\0\5\2"), DIAL_DENIED},
        {"socks5://p", BYTES("\5\0\5\5"), DIAL_REFUSED},
        {"socks5://p", BYTES("\5\2"), DIAL_FAILED},
        {"socks5://me:pw@p", BYTES("\5\2\1\1"), DIAL_FAILED},
        {"socks5://p", BYTES("HTTP/1.1"), DIAL_FAILED},
    };
    for (size_t i = 0; i < COUNT_OF(exchanges); i++) {
        check_exchange(&exchanges[i], 1);
        check_exchange(&exchanges[i], 1000);
    }
}

static void an_endless_reply_is_cut_off(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer reply = {0};
    buffer_printf(&reply, "HTTP/1.1 200 OK\r\nA: %0*d\r\n\r\n", PARENT_REPLY_MOST, 0);
    check_exchange(&(struct parent_exchange){"http://p", reply.data, reply.size, DIAL_FAILED},
                   1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_proxy_url_gives_scheme_endpoint_and_credentials),
        cmocka_unit_test(neither_an_error_nor_a_redacted_url_shows_the_password),
        cmocka_unit_test(the_files_and_variables_that_hold_credentials_are_listed),
        cmocka_unit_test(no_proxy_takes_suffixes_ports_and_ranges),
        cmocka_unit_test(the_policy_comes_before_the_variables),
        cmocka_unit_test(a_handshake_takes_the_reply_and_no_byte_more),
        cmocka_unit_test(an_endless_reply_is_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
