/* Rules on requests, and the hosts that they and secrets terminate. Nothing here is dialled. */
#include "tests/support/unit.h"

#include "base/text.h"
#include "policy/net/request_path.h"
#include "policy/net/termination.h"
#include "policy/ruleset.h"
#include "tests/support/net_policy.h"
#include <string.h>

static void free_ruleset(struct ruleset **ruleset)
{
    ruleset_free(*ruleset);
}

#define RULESET __attribute__((cleanup(free_ruleset))) struct ruleset

static struct ruleset *load_network(const char *members)
{
    static struct context context;
    char text[2048];
    struct error error;
    assert_true(context_init(&context, getenv("SCRATCH"), NULL, &error));
    assert_true(text_format(text, sizeof text, "{\"network\": {%s}}", members));
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    struct ruleset *ruleset =
        ruleset_load(&(struct policy_request){"fence.json", .draft = text}, &context, &error);
    if (!ruleset)
        fail_msg("%s", error.text);
    return ruleset;
}

/* A method that ends in + asks to upgrade. */
static struct verdict judge(const struct ruleset *ruleset, const char *method, const char *host,
                            const char *path)
{
    struct endpoint target = endpoint_of(host);
    struct request_line line = {method, strcspn(method, "+"), path, strlen(path),
                                text_ends(method, "+")};
    struct verdict verdict = net_check(ruleset->network, &target);
    return verdict_allows(&verdict) ? net_check_request(ruleset->network, &target, &line) : verdict;
}

static void expect_paths(const struct ruleset *ruleset, bool allowed, const char *method,
                         const char *paths)
{
    char copy[1024], *rest;
    assert_true(text_copy(copy, sizeof copy, paths));
    for (char *path = strtok_r(copy, " ", &rest); path; path = strtok_r(NULL, " ", &rest))
        if ((judge(ruleset, method, "a.test", path).outcome == VERDICT_ALLOW) != allowed)
            fail_msg("%s %s is %s", method, path, allowed ? "denied" : "allowed");
}

static unsigned reasons_at(const struct ruleset *ruleset, const struct secret_set *secrets,
                           const char *host)
{
    struct endpoint target = endpoint_of(host);
    return termination_find(ruleset->network, secrets, &target).reasons;
}

static void a_star_is_within_a_segment_and_two_are_any_number(void **state)
{
    (void)state;
    RULESET *rules = load_network("'allowedRequests': ['GET,head a.test/r/**', 'GET a.test/', "
                                  "'GET a.test/u/*/k', 'GET a.test/**/z/*.tgz', 'GET a.test/o/*']");
    expect_paths(rules, true, "GET",
                 "/ /r /r/ /r/a/b/c /%72/a /r/a?x=../y /u/me/k /z/p.tgz /z/z/z/.tgz /o/1 /r/50%25");
    expect_paths(rules, false, "GET", "/rr /R/a /u/k /u/a/b/k /u/me/k/ /z/p.tgz/x /o/ /o /x?/r/");
    expect_paths(rules, true, "HEAD", "/r/a");
    expect_paths(rules, false, "POST", "/r/a");
}

static void an_ambiguous_request_is_refused_whatever_allows_it(void **state)
{
    (void)state;
    RULESET *rules = load_network("'allowedRequests': ['* a.test/**']");
    expect_paths(rules, true, "GET", "/a/b /.well-known/x /a..b /a/ /a;v=1/b /caf%C3%A9 /a%20b");
    expect_paths(rules, false, "GET",
                 "/a/../b /a/./b /a/.. //a /a//b /a\\b /a%5cb /a/%2e%2e/b /a%2Eb /a%2fb /a/..;/b "
                 "/a/..%20/b /;x/a /a%00 /a%0a /a% /a%zz /a%252fb /%c0%ae%c0%ae/b /a#b a * "
                 "/@s%2f../b /@s%2fa%2fb");
    expect_paths(rules, false, "get", "/a");
    char path[REQUEST_PATH_MAX_BYTES + 2] = "/";
    memset(path + 1, 'a', REQUEST_PATH_MAX_BYTES - 1);
    assert_int_equal(judge(rules, "GET", "a.test", path).outcome, VERDICT_ALLOW);
    path[REQUEST_PATH_MAX_BYTES] = 'a';
    assert_non_null(strstr(judge(rules, "GET", "a.test", path).reason, "longer"));
}

static void an_encoded_slash_passes_in_an_npm_scope_or_where_a_rule_spells_it(void **state)
{
    (void)state;
    RULESET *rules =
        load_network("'allowedRequests': ['GET a.test/@acme/*', 'GET a.test/n/**', "
                     "'GET a.test/p/g%2Fapp/**', 'GET a.test/q/*/c', 'GET a.test/f/*']");
    expect_paths(rules, true, "GET",
                 "/@acme%2fx /@acme/x /%40acme%2Fx /n/@b%2fx /p/g%2fapp/issues");
    expect_paths(rules, false, "GET", "/@evil%2fx /p/g/app/issues /q/@x%2fc /f/@x%2fy /f/a%2fb");
}

static void a_deny_wins_in_every_way_that_a_server_may_read_the_path(void **state)
{
    (void)state;
    RULESET *rules =
        load_network("'allowedDomains': ['a.test'], 'deniedRequests': "
                     "['* a.test/admin/keys', 'DELETE *.b.test/**', 'PUT a.test/p/*']");
    expect_paths(rules, true, "GET", "/admin /admin/keys2 /admin/keys/1 /x%2fy");
    expect_paths(rules, false, "GET",
                 "/admin/keys /admin/keys/ /ADMIN/Keys /%61dmin/keys /admin;a/keys;b /admin%2fkeys "
                 "/admin/keys?x /x/../admin/keys");
    expect_paths(rules, false, "PUT", "/p/a /p/a%2fb /p/@a%2fb");
    struct verdict verdict = judge(rules, "GET", "a.test", "/admin/keys");
    assert_string_equal(verdict.rule, "network.deniedRequests");
    assert_string_equal(verdict.pattern, "* a.test/admin/keys");
    assert_int_equal(verdict.origin.line, 1);
    assert_string_equal(judge(rules, "GET", "x.b.test", "/").rule, "network.allowedDomains");
}

static void parameters_do_not_help_a_path_to_match_an_allow(void **state)
{
    (void)state;
    RULESET *rules = load_network("'allowedRequests': ['GET a.test/*.txt']");
    expect_paths(rules, true, "GET", "/a.txt");
    expect_paths(rules, false, "GET", "/secret;.txt");
}

static void an_upgrade_needs_its_own_word_and_carries_no_other_method(void **state)
{
    (void)state;
    RULESET *rules = load_network("'allowedRequests': ['GET a.test/g', 'UPGRADE a.test/w', "
                                  "'* a.test/any/*'], 'deniedRequests': ['GET a.test/any/no']");
    expect_paths(rules, true, "GET+", "/w /any/x");
    expect_paths(rules, false, "GET+", "/g /any/no");
    expect_paths(rules, false, "CONNECT+", "/any/no");
    expect_paths(rules, false, "GET", "/w");
    expect_paths(rules, false, "DELETE+", "/w");
    expect_paths(rules, false, "UPGRADE", "/w");
}

static void a_named_host_takes_those_requests_alone(void **state)
{
    (void)state;
    RULESET *rules =
        load_network("'allowedDomains': ['*'], 'deniedDomains': ['no.w.test'], 'allowedRequests': "
                     "['GET a.test/x', "
                     "'GET p.test:8443/x', 'GET *.w.test/x', 'GET localhost:3000/x'], "
                     "'deniedRequests': ['PUT d.test/**'], 'allowLocalOutboundPorts': [3000]");
    static const char *const limited[] = {"a.test",     "a.test:80",      "p.test:8443",
                                          "b.c.w.test", "127.0.0.1:3000", "[::1]:3000"};
    static const char *const free[] = {"b.a.test", "p.test", "w.test", "d.test:22"};
    for (size_t i = 0; i < COUNT_OF(limited); i++) {
        assert_int_equal(judge(rules, "GET", limited[i], "/x").outcome, VERDICT_ALLOW);
        assert_int_equal(judge(rules, "GET", limited[i], "/y").grant, GRANT_REQUEST);
        assert_int_equal(reasons_at(rules, NULL, limited[i]), TERMINATE_FOR_REQUESTS);
    }
    for (size_t i = 0; i < COUNT_OF(free); i++) {
        assert_int_equal(judge(rules, "GET", free[i], "/../y").outcome, VERDICT_ALLOW);
        assert_int_equal(reasons_at(rules, NULL, free[i]), 0);
    }
    assert_true(reasons_at(rules, NULL, "a.test:22") && reasons_at(rules, NULL, "d.test:80"));
    assert_string_equal(judge(rules, "GET", "no.w.test", "/x").rule, "network.deniedDomains");
    assert_int_equal(net_rules_mode(rules->network), NET_TRANSPARENT);

    struct endpoint other = endpoint_of("b.test");
    struct host named = host_of("a.test"), unnamed = host_of("c.test");
    assert_int_equal(termination_check_sni(rules->network, NULL, &other, &named).outcome,
                     VERDICT_DENY);
    assert_int_equal(termination_check_sni(rules->network, NULL, &other, &unnamed).outcome,
                     VERDICT_ALLOW);
}

static void a_suggested_rule_allows_its_request_and_no_other(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer rule = {0};
    AUTO_BUFFER struct buffer members = {0};
    struct endpoint target = endpoint_of("a.test");
    request_rule_suggest(&target, &(struct request_line){"PUT", 3, "/a*/{b}?key=1", 13}, &rule);
    assert_string_equal(rule.data, "PUT a.test/a%2A/%7Bb%7D");
    buffer_printf(&members, "'defaultAction': 'ask', 'allowedRequests': ['%s']", rule.data);
    RULESET *rules = load_network(members.data);
    expect_paths(rules, true, "PUT", "/a*/{b}");
    assert_int_equal(judge(rules, "PUT", "a.test", "/ab/{b}").outcome, VERDICT_ASK);
    assert_int_equal(judge(rules, "PUT", "a.test", "/a/../b").outcome, VERDICT_DENY);
}

static void a_malformed_rule_is_refused_with_a_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a.test/x", "no method"},          {"GET a.test", "/**"},
        {"GET https://a.test/", "scheme"},  {"GET /x", "no host"},
        {"GET a.test/x?token=1", "query"},  {"GET a.test/a**", "whole segment"},
        {"GET|PUT a.test/", "commas"},      {"GET a.test/a/../b", "always refused"},
        {"GET a.test/{a,b}", "braces"},     {"GET a.test/a, GET b.test/", "space"},
        {"GET a.test:0/", "from 1 to 655"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(request_rule_valid(cases[i][0], &error));
        if (!strstr(error.text, cases[i][1]) || strstr(error.text, "token"))
            fail_msg("%s: %s", cases[i][0], error.text);
    }
    assert_true(request_rule_valid("GET, HEAD [::1]:8/**", &error));
}

static void a_secret_terminates_its_hosts_also_after_crossing_to_another_process(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_STRVEC struct strvec names = {0};
    RULESET *rules = load_network("'allowedDomains': ['a.test']");
    struct rule hosts[] = {{"*.s.test", {"f", 3}}, {"b.test:8443"}}, header = {"X-Key"};
    struct policy_secret declared = {{"KEY"}, {hosts, 2}, {&header, 1}};
    struct secret_set first = {0}, second = {0};
    struct error error;
    assert_false(termination_is_needed(rules->network, &first));
    assert_false(secret_set_add(&first, &declared, "line\r\nbreak", "placeholder", &error));
    assert_true(secret_set_add(&first, &declared, "made-up-one", "placeholder", &error));
    secret_set_encode(&first, &bytes);
    secret_set_free(&first);
    struct cursor in = cursor_over(bytes.data, bytes.size);
    assert_true(secret_set_decode(&second, &in));

    assert_int_equal(reasons_at(rules, &second, "x.s.test"), TERMINATE_FOR_SECRET);
    assert_int_equal(reasons_at(rules, &second, "b.test:8443"), TERMINATE_FOR_SECRET);
    assert_false(reasons_at(rules, &second, "xs.test") || reasons_at(rules, &second, "s.test") ||
                 reasons_at(rules, &second, "b.test") || reasons_at(rules, &second, "x.s.test:22"));
    termination_list_hosts(rules->network, &second, &names);
    assert_true(names.count == 2 && strvec_has(&names, "*.s.test") && strvec_has(&names, "b.test"));
    assert_string_equal(second.items->headers[0], "x-key");
    assert_true(secret_set_refresh(&second, "KEY", "made-up-two", &error));
    assert_string_equal(second.items->previous, "made-up-one");
    assert_string_equal(second.items->value, "made-up-two");
    secret_set_free(&second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_star_is_within_a_segment_and_two_are_any_number),
        cmocka_unit_test(an_ambiguous_request_is_refused_whatever_allows_it),
        cmocka_unit_test(an_encoded_slash_passes_in_an_npm_scope_or_where_a_rule_spells_it),
        cmocka_unit_test(a_deny_wins_in_every_way_that_a_server_may_read_the_path),
        cmocka_unit_test(parameters_do_not_help_a_path_to_match_an_allow),
        cmocka_unit_test(an_upgrade_needs_its_own_word_and_carries_no_other_method),
        cmocka_unit_test(a_named_host_takes_those_requests_alone),
        cmocka_unit_test(a_suggested_rule_allows_its_request_and_no_other),
        cmocka_unit_test(a_malformed_rule_is_refused_with_a_remedy),
        cmocka_unit_test(a_secret_terminates_its_hosts_also_after_crossing_to_another_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
