#include "tests/support/unit.h"

#include "base/text.h"
#include "proxy/io/transport.h"
#include "proxy/tls/issuer.h"

static struct issuer *issuer_for(const char *const *names)
{
    struct strvec hosts = {0};
    struct error error;
    strvec_add_all(&hosts, names);
    struct issuer *issuer = issuer_new(&hosts, &error);
    strvec_free(&hosts);
    assert_non_null(issuer);
    return issuer;
}

static bool serves(struct issuer *issuer, const char *name)
{
    struct host host;
    struct error error;
    assert_true(host_parse(&host, name, strlen(name), &error));
    struct transport *tls = issuer_accept(issuer, &host);
    if (tls)
        tls->ops->free(tls);
    return tls != NULL;
}

static void the_constraints_permit_only_the_given_hosts(void **state)
{
    (void)state;
    struct issuer *issuer = issuer_for((const char *const[]){"a.test", "*.b.test", NULL});
    assert_true(serves(issuer, "a.test"));
    assert_true(serves(issuer, "www.b.test"));
    assert_false(serves(issuer, "aa.test"));
    assert_false(serves(issuer, "198.51.100.10"));
    issuer_free(issuer);
    issuer = issuer_for((const char *const[]){"198.51.100.10", NULL});
    assert_true(serves(issuer, "198.51.100.10"));
    assert_false(serves(issuer, "198.51.100.11"));
    assert_false(serves(issuer, "a.test"));
    issuer_free(issuer);
}

static void a_full_cache_gives_up_the_leaf_that_was_used_longest_ago(void **state)
{
    (void)state;
    struct issuer *issuer = issuer_for((const char *const[]){"*.a.test", NULL});
    for (unsigned i = 0; i < ISSUER_LEAF_LIMIT; i++) {
        char name[32];
        text_format(name, sizeof name, "h%u.a.test", i);
        assert_true(serves(issuer, name));
    }
    assert_true(serves(issuer, "h0.a.test"));
    assert_int_equal(issuer_signed_count(issuer), ISSUER_LEAF_LIMIT);
    assert_true(serves(issuer, "new.a.test") && serves(issuer, "h0.a.test"));
    assert_int_equal(issuer_signed_count(issuer), ISSUER_LEAF_LIMIT + 1);
    assert_true(serves(issuer, "h1.a.test"));
    assert_int_equal(issuer_signed_count(issuer), ISSUER_LEAF_LIMIT + 2);
    issuer_free(issuer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_constraints_permit_only_the_given_hosts),
        cmocka_unit_test(a_full_cache_gives_up_the_leaf_that_was_used_longest_ago),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
