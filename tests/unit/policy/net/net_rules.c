/* Verdicts alone: nothing here is dialled. */
#include "tests/support/unit.h"

#include "base/text.h"
#include "tests/support/net_policy.h"
#include <string.h>

static struct verdict ask(const struct net_policy *made, const char *target)
{
    if (!made->rules)
        fail_msg("%s", made->error.text);
    struct endpoint endpoint = endpoint_of(target);
    return net_check(made->rules, &endpoint);
}

/* Each of the space-separated `targets` must get the outcome. */
static void expect(const struct net_policy *made, enum verdict_outcome outcome, const char *targets)
{
    char copy[1024], *rest;
    assert_true(text_copy(copy, sizeof copy, targets));
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (ask(made, word).outcome != outcome)
            fail_msg("%s got outcome %d, not %d", word, ask(made, word).outcome, outcome);
}

static struct verdict at(const struct net_policy *made, const char *address,
                         struct address_facts facts)
{
    struct endpoint target = endpoint_of("a.test");
    facts.address = host_of(address).address;
    return net_check_address(made->rules, &target, &facts);
}

static bool resolves(const struct net_policy *made, const char *address, enum address_source source)
{
    return at(made, address, (struct address_facts){.source = source}).outcome == VERDICT_ALLOW;
}

static bool hello(const struct net_policy *made, const char *target, const char *name)
{
    struct endpoint endpoint = endpoint_of(target);
    struct host host = host_of(name ? name : "unused");
    return net_check_sni(made->rules, &endpoint, name ? &host : NULL).outcome == VERDICT_ALLOW;
}

static void a_wildcard_covers_every_depth_but_not_its_own_name(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "A.Test. *.ok.test bücher.test 192.0.2.7 2001:db8::7");
    expect(&made, VERDICT_ALLOW,
           "a.test x.ok.test a_b.y.OK.test. xn--bcher-kva.test Bücher.test 0xc0.0.2.7 "
           "[::ffff:192.0.2.7] [2001:db8:0::7]");
    expect(&made, VERDICT_DENY, "x.a.test ok.test xok.test x.ok.test.bad.test test 192.0.2.8");
}

static void a_rule_with_a_port_binds_that_port_alone(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "a.test:443 a.test:22 b.test [2001:db8::7]:80 *:8443",
               .deny = "b.test:25");
    expect(&made, VERDICT_ALLOW, "a.test:443 a.test:22 b.test:26 [2001:db8::7]:80 c.test:8443");
    expect(&made, VERDICT_DENY, "a.test:80 b.test:25 [2001:db8::7]:81 c.test:443");
    uint16_t ports[4];
    assert_int_equal(net_rules_ports(made.rules, NULL, 0), 4);
    assert_int_equal(net_rules_ports(made.rules, ports, 4), 4);
    assert_memory_equal(ports, ((uint16_t[]){22, 80, 443, 8443}), sizeof ports);
}

static void a_name_resolves_if_some_port_is_allowed(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "a.test:22 b.test c.test:22 d.test:22",
               .deny = "b.test:25 c.test:22 d.test");
    static const char *const names[] = {"a.test", "b.test", "c.test", "d.test", "e.test"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct host name = host_of(names[i]);
        assert_int_equal(net_check_name(made.rules, &name).outcome == VERDICT_ALLOW, i < 2);
    }
}

static void deny_wins_and_the_verdict_names_its_rule(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "ok.test x.bad.test", .deny = "other.test *.Bad.test");
    struct verdict verdict = ask(&made, "X.BAD.test.");
    assert_int_equal(verdict.outcome, VERDICT_DENY);
    assert_string_equal(verdict.rule, "network.deniedDomains");
    assert_string_equal(verdict.pattern, "*.Bad.test");
    assert_int_equal(verdict.origin.line, 2);
    assert_int_equal(verdict.grant, GRANT_NONE);
    assert_string_equal(ask(&made, "ok.test").pattern, "ok.test");
    assert_int_equal(ask(&made, "new.test").grant, GRANT_DOMAIN);
    assert_string_equal(ask(&made, "new.test").reason, "no rule allows it");
}

static void a_managed_deny_is_named_first_and_keeps_the_namespace(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "*", .deny = "x.bad.test !*.bad.test", .mode = "host",
               .allow_addresses = "10.0.0.1", .deny_addresses = "10.0.0.1 !10.0.0.0/8");
    assert_true(ask(&made, "x.bad.test").origin.managed);
    assert_true(ask(&made, "10.0.0.1").origin.managed);
    expect(&made, VERDICT_DENY, "x.bad.test 10.0.0.1");
    assert_int_equal(net_rules_mode(made.rules), NET_TRANSPARENT);
}

static void an_allow_list_of_addresses_can_be_avoided_on_the_host_network(void **state)
{
    (void)state;
    NET_POLICY(listed, .allow_addresses = "192.0.2.1", .mode = "host");
    NET_POLICY(open, .allow = "*", .allow_addresses = "192.0.2.1", .mode = "host");
    assert_true(net_rules_avoidable(listed.rules));
    assert_false(net_rules_avoidable(open.rules));
}

static void a_star_gives_the_host_network_only_if_nothing_is_denied(void **state)
{
    (void)state;
    NET_POLICY(open, .allow = "*");
    NET_POLICY(denying, .allow = "*", .deny = "bad.test");
    NET_POLICY(ranges, .allow = "*", .deny_addresses = "10.0.0.0/8");
    NET_POLICY(one_port, .allow = "*:443");
    NET_POLICY(asked_for, .allow = "*", .mode = "proxy");
    assert_int_equal(net_rules_mode(open.rules), NET_HOST);
    expect(&open, VERDICT_ALLOW, "a.test localhost 127.0.0.1");
    assert_int_equal(net_rules_mode(denying.rules), NET_TRANSPARENT);
    expect(&denying, VERDICT_ALLOW, "a.test 192.0.2.7 10.0.0.1");
    expect(&denying, VERDICT_DENY,
           "bad.test localhost x.localhost 127.1 127.0.0.2 [::1] 0.0.0.0 [::]");
    assert_int_equal(net_rules_mode(ranges.rules), NET_TRANSPARENT);
    assert_int_equal(net_rules_mode(one_port.rules), NET_TRANSPARENT);
    assert_int_equal(net_rules_mode(asked_for.rules), NET_PROXY);
}

static void a_setting_that_restricts_keeps_the_namespace_under_a_star(void **state)
{
    (void)state;
    NET_POLICY(no_loopback, .allow = "*", .local_outbound = {.set = true});
    NET_POLICY(strict, .allow = "*", .sni = "strict");
    NET_POLICY(parent, .allow = "*", .parent = "http://proxy.test:3128");
    NET_POLICY(managed, .allow = "*", .sni = "!strict", .mode = "host");
    NET_POLICY(chosen, .allow = "*", .sni = "strict", .mode = "host");
    NET_POLICY(lax, .allow = "*", .sni = "off", .parent = "none", .local_outbound = {true, true});
    assert_int_equal(net_rules_mode(no_loopback.rules), NET_TRANSPARENT);
    expect(&no_loopback, VERDICT_DENY, "localhost");
    assert_int_equal(net_rules_mode(strict.rules), NET_TRANSPARENT);
    assert_int_equal(net_rules_mode(parent.rules), NET_TRANSPARENT);
    assert_int_equal(net_rules_mode(managed.rules), NET_TRANSPARENT);
    assert_true(net_rules_avoidable(chosen.rules));
    assert_int_equal(net_rules_mode(lax.rules), NET_HOST);
    assert_false(net_rules_avoidable(lax.rules));
}

static void a_listed_local_port_is_open_in_every_spelling(void **state)
{
    (void)state;
    NET_POLICY(made, .allow = "127.0.0.1:6379", .local_ports = "5432 9000", .deny = "[::1]:9000");
    expect(&made, VERDICT_ALLOW,
           "localhost:5432 127.0.0.1:5432 [::1]:5432 db.localhost:5432 LOCALHOST.:6379 [::1]:6379");
    expect(&made, VERDICT_DENY, "localhost:5433 localhost:9000 127.0.0.1:9000 a.test:5432");
    assert_int_equal(ask(&made, "localhost:5433").grant, GRANT_LOCAL);
    uint16_t ports[3];
    assert_int_equal(net_rules_local_ports(made.rules, ports, 3), 2);
    assert_memory_equal(ports, ((uint16_t[]){5432, 6379}), 2 * sizeof *ports);
    assert_false(net_rules_may_allow_addresses(made.rules));
}

static void allow_local_outbound_false_closes_the_listed_ports(void **state)
{
    (void)state;
    NET_POLICY(off, .allow = "localhost:1", .local_ports = "2", .local_outbound = {.set = true});
    NET_POLICY(managed, .allow = "* localhost 0.0.0.0", .local_ports = "2",
               .local_outbound = {.set = true, .origin.managed = true});
    expect(&off, VERDICT_ALLOW, "localhost:1");
    expect(&off, VERDICT_DENY, "localhost:2");
    expect(&managed, VERDICT_DENY, "localhost:1 localhost:2 127.0.0.9 0.0.0.0");
    assert_false(resolves(&managed, "127.0.0.1", ADDRESS_FROM_HOSTS));
    assert_int_equal(net_rules_local_ports(managed.rules, NULL, 0), 0);
    assert_int_equal(net_rules_mode(managed.rules), NET_TRANSPARENT);
}

static void the_default_action_takes_only_unlisted_hosts(void **state)
{
    (void)state;
    NET_POLICY(asking, .allow = "ok.test", .deny = "bad.test", .default_action = "ask");
    NET_POLICY(passing, .allow = "ok.test", .deny = "bad.test", .default_action = "proxy",
               .upstream = "http://up.test:3128");
    expect(&asking, VERDICT_ASK, "new.test 192.0.2.7");
    expect(&passing, VERDICT_UPSTREAM, "new.test 192.0.2.7");
    expect(&passing, VERDICT_ALLOW, "ok.test");
    expect(&asking, VERDICT_DENY, "bad.test localhost 169.254.169.254");
    expect(&passing, VERDICT_DENY, "bad.test localhost 169.254.169.254");
    assert_true(hello(&passing, "new.test", "newer.test"));
    assert_false(hello(&passing, "ok.test", "new.test"));
    assert_true(hello(&asking, "new.test", "new.test"));
    assert_false(hello(&asking, "new.test", "newer.test"));
}

static void a_server_name_is_checked_as_the_sni_mode_says(void **state)
{
    (void)state;
    NET_POLICY(enforce, .allow = "a.test b.test c.test:22 192.0.2.7", .deny = "bad.test");
    NET_POLICY(strict, .allow = "a.test b.test", .sni = "strict");
    NET_POLICY(off, .allow = "a.test", .deny = "bad.test", .sni = "off");
    assert_true(hello(&enforce, "a.test", "B.test.") && hello(&enforce, "a.test", NULL));
    assert_false(hello(&enforce, "a.test", "new.test") || hello(&enforce, "a.test", "c.test"));
    assert_true(hello(&enforce, "192.0.2.7", "new.test"));
    assert_false(hello(&enforce, "192.0.2.7", "bad.test"));
    assert_true(hello(&strict, "a.test", "A.test"));
    assert_false(hello(&strict, "a.test", "b.test") || hello(&strict, "a.test", NULL));
    assert_true(hello(&off, "a.test", "bad.test"));
}

static void a_deny_follows_an_address_into_its_ipv6_forms(void **state)
{
    (void)state;
    static const char forms[] =
        "192.0.2.1 3221225985 [::ffff:192.0.2.1] [64:ff9b::192.0.2.1] [64:ff9b:1::c000:201] "
        "[2002:c000:201::5] [::192.0.2.1] [::ffff:0:192.0.2.1] [2001:0:1:2::3fff:fdfe]";
    NET_POLICY(by_domain, .allow = "*", .deny = "192.0.2.1");
    NET_POLICY(by_range, .allow = "*", .deny_addresses = "192.0.2.0/31");
    NET_POLICY(allowing, .allow = "192.0.2.1");
    expect(&by_domain, VERDICT_DENY, forms);
    expect(&by_range, VERDICT_DENY, forms);
    expect(&by_range, VERDICT_ALLOW, "192.0.2.2 [64:ff9b::192.0.2.2] [2002:c000:202::5]");
    assert_false(resolves(&by_domain, "64:ff9b::192.0.2.1", ADDRESS_FROM_DNS));
    assert_false(resolves(&by_range, "192.0.2.1", ADDRESS_FROM_HOSTS));
    expect(&allowing, VERDICT_DENY, "[64:ff9b::192.0.2.1] [2002:c000:201::5]");
}

static void dns_may_not_lead_to_a_special_address(void **state)
{
    (void)state;
    static const char *const special[] = {
        "127.0.0.1",          "127.9.9.9",       "::1",
        "169.254.169.254",    "169.254.0.1",     "100.100.100.200",
        "168.63.129.16",      "fd00:ec2::254",   "fe80::1",
        "224.0.0.1",          "255.255.255.255", "ff02::1",
        "64:ff9b::a9fe:a9fe", "2002:7f00:1::",
    };
    NET_POLICY(made, .allow = "a.test", .allow_addresses = "0.0.0.0/0 ::/0");
    for (size_t i = 0; i < COUNT_OF(special); i++) {
        assert_false(resolves(&made, special[i], ADDRESS_FROM_DNS));
        assert_true(resolves(&made, special[i], ADDRESS_FROM_HOSTS));
        NET_POLICY(lifted, .allow = "a.test", .allow_addresses = special[i]);
        assert_true(resolves(&lifted, special[i], ADDRESS_FROM_DNS));
    }
    assert_true(resolves(&made, "192.0.2.7", ADDRESS_FROM_DNS));
    assert_false(resolves(&made, "0.0.0.0", ADDRESS_FROM_HOSTS));
    struct address_facts own = {.source = ADDRESS_FROM_DNS, .own = true};
    assert_int_equal(at(&made, "192.0.2.7", own).outcome, VERDICT_DENY);
}

static void a_range_does_not_open_the_metadata_service_in_it(void **state)
{
    (void)state;
    NET_POLICY(made, .allow_addresses = "169.254.0.0/16 100.64.0.0/10");
    expect(&made, VERDICT_ALLOW, "169.254.0.1 100.64.0.1");
    expect(&made, VERDICT_DENY, "169.254.169.254 100.100.100.200 a.test");
}

static void a_star_does_not_open_the_host_through_its_own_name(void **state)
{
    (void)state;
    NET_POLICY(star, .allow = "*", .deny = "bad.test");
    NET_POLICY(named, .allow = "a.test");
    assert_false(resolves(&star, "127.0.1.1", ADDRESS_FROM_OWN_ENTRY));
    assert_true(resolves(&named, "127.0.1.1", ADDRESS_FROM_OWN_ENTRY));
}

static void the_service_denies_private_ranges_and_a_sandbox_does_not(void **state)
{
    (void)state;
    static const char *const private[] = {"10.0.0.1",   "172.16.0.1", "192.168.0.1",
                                          "100.64.0.1", "fd12::1",    "64:ff9b::10.0.0.1"};
    NET_POLICY(sandbox, .allow = "a.test");
    NET_POLICY(service, .allow = "*", .local_ports = "80", .allow_addresses = "10.9.0.0/16",
               .role = NET_FOR_SERVICE);
    for (size_t i = 0; i < COUNT_OF(private); i++) {
        assert_true(resolves(&sandbox, private[i], ADDRESS_FROM_DNS));
        assert_false(resolves(&service, private[i], ADDRESS_FROM_DNS));
    }
    assert_true(resolves(&service, "64:ff9b::10.9.0.1", ADDRESS_FROM_DNS));
    expect(&service, VERDICT_ALLOW, "10.9.0.1 192.0.2.7");
    expect(&service, VERDICT_DENY, "10.8.0.1 localhost:80");
}

static bool located(const struct net_policy *made, const char *country, uint32_t asn)
{
    struct address_facts facts = {.source = ADDRESS_FROM_DNS, .asn = asn};
    text_copy(facts.country, sizeof facts.country, country);
    return at(made, "192.0.2.7", facts).outcome == VERDICT_ALLOW;
}

static void an_unknown_country_fails_an_allow_list_and_passes_a_deny_list(void **state)
{
    (void)state;
    NET_POLICY(allowing, .allow_countries = "de", .databases = "x");
    NET_POLICY(denying, .deny_countries = "DE", .deny_asns = "64500", .databases = "x");
    NET_POLICY(managed, .allow_countries = "!DE !FR DE US", .databases = "x");
    assert_true(located(&allowing, "DE", 0));
    assert_false(located(&allowing, "FR", 0) || located(&allowing, "", 0));
    assert_true(located(&denying, "FR", 64501) && located(&denying, "", 0));
    assert_false(located(&denying, "DE", 0) || located(&denying, "FR", 64500));
    assert_true(located(&managed, "DE", 0));
    assert_false(located(&managed, "US", 0) || located(&managed, "FR", 0));
}

static void a_bad_entry_is_refused_with_what_to_write(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"https://a.test/x", "write \"a.test\""},
        {"https://me:secret@a.test:8443", "write \"a.test:8443\""},
        {"a.test/x", "write \"a.test\""},
        {".a.test", "write \"*.a.test\""},
        {"*.com", "too broad"},
        {"a*.test", "* stands alone"},
        {"*.*.test", "* stands alone"},
        {"10.0.0.0/8", "allowedAddresses"},
        {"8080", "localhost:8080"},
        {"a.test:0", "1 to 65535"},
        {"a.test:https", "1 to 65535"},
        {"", "missing"},
        {":80", "missing"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(net_domain_rule_valid(cases[i][0], &error));
        if (!strstr(error.text, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error.text);
    }
    assert_true(net_domain_rule_valid(" a.test ", &error));
    assert_false(net_country_rule_valid("UK", &error) || net_country_rule_valid("DEU", &error));
    assert_false(net_country_rule_valid("EU", &error) || net_country_rule_valid("en", &error));
    assert_true(net_country_rule_valid("ad", &error) && net_country_rule_valid("ZW", &error) &&
                net_country_rule_valid("XK", &error));
}

static void a_rule_without_the_field_that_it_needs_is_refused(void **state)
{
    (void)state;
    NET_POLICY(action, .default_action = "proxy");
    NET_POLICY(countries, .deny_countries = "DE");
    assert_true(!action.rules && strstr(action.error.text, "upstreamProxy"));
    assert_true(!countries.rules && strstr(countries.error.text, "geoipDatabases"));
    assert_non_null(strstr(countries.error.text, "/p/fence.json:1"));
}

static void a_large_set_keeps_every_rule_whatever_its_length(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer allow = {0};
    AUTO_BUFFER struct buffer deny = {0};
    for (int i = 0; i < 6000; i++) {
        buffer_printf(&allow, "%0*d.test ", 4 + i % 50, i);
        buffer_printf(&deny, "%0*d.test:25 ", 4 + i % 50, i);
    }
    NET_POLICY(made, .allow = allow.data, .deny = deny.data);
    const struct policy_network *network = &made.policy.network;
    for (size_t i = 0; i < network->allowed_domains.count; i++) {
        const char *allowed = network->allowed_domains.items[i].text;
        assert_ptr_equal(ask(&made, allowed).pattern, allowed);
        expect(&made, VERDICT_DENY, network->denied_domains.items[i].text);
    }
    expect(&made, VERDICT_DENY, "6000.test");
}

static void add_random_name(struct buffer *out, unsigned *seed)
{
    for (int labels = 1 + rand_r(seed) % 3; labels > 0; labels--)
        buffer_add_text(out, (const char *[]){"a.", "b.", "ab."}[rand_r(seed) % 3]);
    buffer_add_text(out, "test");
}

static void add_random_rules(struct buffer *out, unsigned *seed)
{
    for (int count = rand_r(seed) % 12; count > 0; count--) {
        buffer_add_text(out, rand_r(seed) % 3 ? "" : "*.");
        add_random_name(out, seed);
        buffer_add_text(out, (const char *[]){" ", ":1 ", ":2 "}[rand_r(seed) % 3]);
    }
}

static bool scan_matches(const struct rule_list *list, const char *with_port)
{
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)strcspn(with_port, ":"), with_port);
    for (size_t i = 0; i < list->count; i++) {
        const char *rule = list->items[i].text, *subject = strchr(rule, ':') ? with_port : name;
        if (rule[0] == '*' ? text_ends(subject, rule + 1) : text_equal(subject, rule))
            return true;
    }
    return false;
}

static void hashed_rules_agree_with_a_plain_scan(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        AUTO_BUFFER struct buffer allow = {0};
        AUTO_BUFFER struct buffer deny = {0};
        add_random_rules(&allow, &seed);
        add_random_rules(&deny, &seed);
        NET_POLICY(made, .allow = allow.data, .deny = deny.data);
        for (int i = 0; i < 50; i++) {
            AUTO_BUFFER struct buffer target = {0};
            add_random_name(&target, &seed);
            buffer_printf(&target, ":%d", 1 + rand_r(&seed) % 3);
            bool allowed = scan_matches(&made.policy.network.allowed_domains, target.data) &&
                           !scan_matches(&made.policy.network.denied_domains, target.data);
            expect(&made, allowed ? VERDICT_ALLOW : VERDICT_DENY, target.data);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wildcard_covers_every_depth_but_not_its_own_name),
        cmocka_unit_test(a_rule_with_a_port_binds_that_port_alone),
        cmocka_unit_test(a_name_resolves_if_some_port_is_allowed),
        cmocka_unit_test(deny_wins_and_the_verdict_names_its_rule),
        cmocka_unit_test(a_managed_deny_is_named_first_and_keeps_the_namespace),
        cmocka_unit_test(an_allow_list_of_addresses_can_be_avoided_on_the_host_network),
        cmocka_unit_test(a_star_gives_the_host_network_only_if_nothing_is_denied),
        cmocka_unit_test(a_setting_that_restricts_keeps_the_namespace_under_a_star),
        cmocka_unit_test(a_listed_local_port_is_open_in_every_spelling),
        cmocka_unit_test(allow_local_outbound_false_closes_the_listed_ports),
        cmocka_unit_test(the_default_action_takes_only_unlisted_hosts),
        cmocka_unit_test(a_server_name_is_checked_as_the_sni_mode_says),
        cmocka_unit_test(a_deny_follows_an_address_into_its_ipv6_forms),
        cmocka_unit_test(dns_may_not_lead_to_a_special_address),
        cmocka_unit_test(a_range_does_not_open_the_metadata_service_in_it),
        cmocka_unit_test(a_star_does_not_open_the_host_through_its_own_name),
        cmocka_unit_test(the_service_denies_private_ranges_and_a_sandbox_does_not),
        cmocka_unit_test(an_unknown_country_fails_an_allow_list_and_passes_a_deny_list),
        cmocka_unit_test(a_bad_entry_is_refused_with_what_to_write),
        cmocka_unit_test(a_rule_without_the_field_that_it_needs_is_refused),
        cmocka_unit_test(a_large_set_keeps_every_rule_whatever_its_length),
        cmocka_unit_test(hashed_rules_agree_with_a_plain_scan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
