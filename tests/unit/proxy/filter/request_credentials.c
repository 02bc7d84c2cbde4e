#include "proxy/filter/request_credentials.h"

#include "base/base64.h"
#include "base/text.h"
#include "tests/support/unit.h"

#define HELD "placeholder0"
#define REAL "the-real-value"
#define KEY "0123456789abcdefghijklmn"

static void add_secret(struct secret_set *set, const char *name, const char *header,
                       const char *value, const char *placeholder)
{
    struct error error;
    struct rule host = {.text = "api.test"}, headers[] = {{.text = header}};
    const struct policy_secret declared = {.name.text = name,
                                           .hosts = {.items = &host, .count = 1},
                                           .headers = {.items = headers, .count = 1}};
    assert_true(secret_set_add(set, &declared, value, placeholder, &error));
}

/* Returns the field as it would be sent, "(removed)", or the reason for the denial. */
static const char *outcome(const char *url, const char *name, const char *value)
{
    static char result[300];
    struct secret_set set = {0};
    struct error error;
    struct verdict denial;
    const char *host = strstr(url, "//") + 2, *path = strchr(host, '/');
    struct http_request request = {"POST", .secure = text_starts(url, "https"),
                                   .path = strdup(path)};
    add_secret(&set, "TOKEN", "X-Custom", REAL, HELD);
    add_secret(&set, "SESSION", "Cookie", "real-session", "placeholder1");
    assert_true(endpoint_parse(&request.target, host, (size_t)(path - host),
                               request.secure ? 443 : 80, &error));
    http_fields_set(&request.fields, name, value);
    bool passed = request_credentials_apply(&request, &set, &denial);
    const char *sent = http_fields_get(&request.fields, name);
    text_copy(result, sizeof result, !passed ? denial.reason : sent ? sent : "(removed)");
    assert_false(request.fields.failed);
    assert_string_equal(request.path, path);
    http_request_free(&request);
    secret_set_free(&set);
    return result;
}

static const char *sent(const char *name, const char *value)
{
    return outcome("https://api.test/", name, value);
}

static const char *basic(const char *pair, char out[200])
{
    AUTO_BUFFER struct buffer digits = {0};
    base64_encode(&digits, pair, strlen(pair));
    text_format(out, 200, "Basic %s", digits.data);
    return out;
}

#define BASIC(pair) basic(pair, (char[200]){0})
#define assert_says(text, part) assert_non_null(strstr(text, part))
#define assert_foreign(text) assert_says(text, "other than this host's secret")

static void a_placeholder_is_replaced_in_credential_headers(void **state)
{
    (void)state;
    assert_string_equal(sent("Authorization", "Bearer " HELD), "Bearer " REAL);
    assert_string_equal(sent("authorization", "token  " HELD), "token  " REAL);
    assert_string_equal(sent("Authorization", "Basic " HELD), "Basic " REAL);
    assert_string_equal(sent("Authorization", "Token token=\"" HELD "\""),
                        "Token token=\"" REAL "\"");
    assert_string_equal(sent("X-API-KEY", HELD), REAL);
    assert_string_equal(sent("x-custom", HELD), REAL);
}

static void it_is_replaced_within_basic_as_the_password_or_the_user(void **state)
{
    (void)state;
    assert_string_equal(sent("Authorization", BASIC("me@a.test:" HELD)), BASIC("me@a.test:" REAL));
    assert_string_equal(sent("Authorization", BASIC(HELD ":")), BASIC(REAL ":"));
    assert_string_equal(sent("Authorization", BASIC(HELD)), BASIC(REAL));
    assert_string_equal(sent("Authorization", BASIC(HELD ":x-oauth-basic")),
                        BASIC(REAL ":x-oauth-basic"));
    assert_string_equal(sent("Authorization", BASIC("placeholder1:" HELD)),
                        BASIC("real-session:" REAL));
}

static void the_value_itself_is_no_foreign_credential(void **state)
{
    (void)state;
    assert_string_equal(sent("Authorization", "Bearer " REAL), "Bearer " REAL);
    assert_string_equal(sent("Authorization", BASIC("me:" REAL)), BASIC("me:" REAL));
    assert_foreign(sent("Authorization", "Bearer the-real-valuE"));
    assert_foreign(outcome("http://api.test/", "Authorization", "Bearer " REAL));
}

static void it_is_not_replaced_where_a_server_may_store_it(void **state)
{
    (void)state;
    assert_string_equal(sent("User-Agent", HELD), HELD);
    assert_string_equal(outcome("https://api.test/" HELD "?q=" HELD, "Accept", "*/*"), "*/*");
    assert_says(sent("X-Amz-Meta-Api-Key", HELD), "not listed for it");
    assert_says(sent("X-Custom", "placeholder1"), "not listed for it");
}

static void other_credentials_are_refused_even_beside_a_placeholder(void **state)
{
    (void)state;
    assert_foreign(sent("Authorization", "Bearer theirs"));
    assert_foreign(sent("Authorization", "Bearer theirs, Bearer " HELD));
    assert_foreign(sent("Authorization", "Bearer theirs " HELD));
    assert_foreign(sent("Authorization", "Bearer " HELD " theirs"));
    assert_foreign(sent("Authorization", BASIC("them:theirs")));
    assert_foreign(sent("Authorization", BASIC(HELD ":theirs")));
    assert_foreign(sent("Authorization", BASIC(KEY ":" HELD)));
    assert_foreign(sent("X_Api_Key", "theirs"));
    assert_foreign(sent("X-Custom", "theirs"));
    assert_foreign(sent("X-Forwarded-Authorization", "theirs"));
    assert_foreign(sent("Sec-WebSocket-Protocol", "realtime, insecure-api-key.theirs"));
    assert_foreign(outcome("http://api.test/", "Authorization", "Bearer theirs"));
    assert_string_equal(sent("X-Api-Key", ""), "");
    assert_string_equal(sent("Idempotency-Key", KEY), KEY);
    assert_string_equal(outcome("https://other.test/", "Authorization", "theirs"), "theirs");
}

static void credentials_in_the_url_are_refused(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "?access_token=t", "?a=1&ACCESS%5ftoken=t", "?a=1;api_key=t", "?access_token[]=t",
        "?key=" KEY,       "?X-Amz-Signature=t",    "?sv=1&sig=" KEY,
    };
    static const char *const passed[] = {"?key=name&other=" KEY,
                                         "?page_token=" KEY,
                                         "?q=password",
                                         "?access_token=",
                                         "?",
                                         "?%",
                                         "?%4=&&"};
    char url[200];
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        text_format(url, sizeof url, "https://api.test/%s", refused[i]);
        assert_says(outcome(url, "Accept", "*/*"), "its URL carries a credential");
    }
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        text_format(url, sizeof url, "https://api.test/%s", passed[i]);
        assert_string_equal(outcome(url, "Accept", "*/*"), "*/*");
    }
}

static void cookies_are_dropped_unless_they_stand_for_a_secret(void **state)
{
    (void)state;
    assert_string_equal(sent("Cookie", "session=theirs; a=" HELD), "(removed)");
    assert_string_equal(sent("Cookie", "a=theirs; id=placeholder1; b"), "id=real-session");
    assert_string_equal(outcome("https://other.test/", "Cookie", "a=b"), "a=b");
}

static void a_placeholder_for_another_host_or_without_tls_is_denied(void **state)
{
    (void)state;
    assert_says(outcome("https://other.test/", "Authorization", "Bearer " HELD), "another host");
    assert_says(outcome("https://other.test/", "Authorization", BASIC("a:" HELD)), "another host");
    assert_says(outcome("https://other.test/", "X-Anything", "a" HELD "b"), "another host");
    assert_says(outcome("http://other.test/?loot=" HELD, "Accept", "*/*"), "another host");
    assert_says(outcome("http://api.test/", "Authorization", "Bearer " HELD), "without TLS");
    assert_says(outcome("http://api.test:443/", "Authorization", BASIC("a:" HELD)), "without TLS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_placeholder_is_replaced_in_credential_headers),
        cmocka_unit_test(it_is_replaced_within_basic_as_the_password_or_the_user),
        cmocka_unit_test(the_value_itself_is_no_foreign_credential),
        cmocka_unit_test(it_is_not_replaced_where_a_server_may_store_it),
        cmocka_unit_test(other_credentials_are_refused_even_beside_a_placeholder),
        cmocka_unit_test(credentials_in_the_url_are_refused),
        cmocka_unit_test(cookies_are_dropped_unless_they_stand_for_a_secret),
        cmocka_unit_test(a_placeholder_for_another_host_or_without_tls_is_denied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
