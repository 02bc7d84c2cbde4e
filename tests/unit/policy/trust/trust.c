/* Trust in the files of a project's proxy clients. */
#include "policy/trust/trust.h"
#include "base/file.h"
#include "base/path.h"
#include "tests/support/unit.h"

static struct context context;

static void save_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    struct error error;
    assert_true(path_join(path, context.cwd, name));
    assert_true(file_replace(path, text, strlen(text), 0600, &error));
}

static struct policy *load_client_policy(const char *text)
{
    char path[PATH_MAX];
    struct error error;
    save_file("own.json", text);
    assert_true(path_join(path, context.cwd, "own.json"));
    struct policy *client_policy = policy_load(&(struct policy_request){path}, &context, &error);
    assert_non_null(client_policy);
    return client_policy;
}

static bool is_trusted_with(struct ruleset ruleset, const struct policy *client_policy)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    struct error error;
    ruleset.client_policies = &client_policy;
    assert_true(trust_pending(&ruleset, &findings, &error));
    return !findings.notes.count;
}

static void the_text_that_was_loaded_counts_not_the_file_as_it_is_now(void **state)
{
    (void)state;
    struct error error;
    assert_non_null(getenv("SCRATCH"));
    assert_true(context_init(&context, getenv("SCRATCH"), NULL, &error));
    save_file("fence.json",
              "{\"proxy\": {\"clients\": [{\"name\": \"a\", \"sources\": [\"127.0.0.1\"], "
              "\"policy\": \"./own.json\"}]}}");
    struct policy *wide = load_client_policy("{\"network\": {\"allowedDomains\": [\"*\"]}}");
    struct policy *narrow = load_client_policy("{}");
    struct ruleset *ruleset = ruleset_load(&(struct policy_request){0}, &context, &error);
    assert_non_null(ruleset);
    assert_true(trust_accept(ruleset, &error));
    assert_true(is_trusted_with(*ruleset, narrow));
    assert_false(is_trusted_with(*ruleset, wide));
    ruleset_free(ruleset);
    policy_free(narrow);
    policy_free(wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_text_that_was_loaded_counts_not_the_file_as_it_is_now),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
