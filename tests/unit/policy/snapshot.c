#include "tests/support/unit.h"

#include "policy/live_rules.h"
#include "policy/load/templates.h"
#include "policy/query.h"
#include "policy/snapshot.h"

static const struct {
    enum verdict_kind kind;
    const char *subject;
} questions[] = {
    {KIND_URL, "github.com"},       {KIND_URL, "ok.test"},    {KIND_URL, "localhost:5432"},
    {KIND_WRITE, "main.c"},         {KIND_WRITE, ".env"},     {KIND_WRITE, ".git/hooks/pre-push"},
    {KIND_WRITE, "fence.jsonc"},    {KIND_WRITE, "~/.cache"}, {KIND_READ, "~/.ssh/id_ed25519"},
    {KIND_READ, "/usr/bin"},        {KIND_COMMAND, "sudo x"}, {KIND_COMMAND, "git push"},
    {KIND_COMMAND, "ssh a.test x"}, {KIND_ENV, "NPM_TOKEN"},  {KIND_SOCKET, "/run/docker.sock"},
};

static struct ruleset *load_template(const char *name)
{
    struct context context;
    struct error error;
    assert_true(context_init(&context, getenv("SCRATCH"), NULL, &error));
    struct ruleset *ruleset =
        ruleset_load(&(struct policy_request){.template_name = name}, &context, &error);
    if (!ruleset)
        fail_msg("%s: %s", name, error.text);
    return ruleset;
}

static void add_answers(const struct ruleset *ruleset, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        AUTO_QUERY_RESULT struct query_result result = {0};
        struct error error;
        struct query query = {questions[i].kind, questions[i].subject};
        assert_true(query_run(ruleset, &query, &result, &error));
        query_result_add_json(&result, out);
    }
}

static void assert_same_answers(const struct ruleset *ruleset, struct cursor series)
{
    AUTO_BUFFER struct buffer expected = {0};
    AUTO_BUFFER struct buffer found = {0};
    struct error error;
    struct ruleset *copy = snapshot_load(series, ruleset->context.environment, &error);
    assert_non_null(copy);
    add_answers(ruleset, &expected);
    add_answers(copy, &found);
    assert_string_equal(buffer_text(&found), buffer_text(&expected));
    ruleset_free(copy);
}

static void a_snapshot_of_each_template_gives_the_same_verdicts(void **state)
{
    (void)state;
    for (size_t i = 0; i < policy_template_count; i++) {
        AUTO_BUFFER struct buffer series = {0};
        struct ruleset *ruleset = load_template(policy_templates[i].name);
        snapshot_encode(ruleset, &series);
        assert_same_answers(ruleset, cursor_over(series.data, series.size));
        ruleset_free(ruleset);
    }
}

static void the_last_complete_snapshot_counts(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer series = {0};
    struct error error;
    struct ruleset *first = load_template("code");
    struct live_rules *later = live_rules_new(first, first->policy, &error);
    assert_non_null(later);
    assert_true(live_rules_add(later, field_find("network.allowedDomains"), "ok.test", &error));
    assert_true(live_rules_compile(later, &error));
    snapshot_encode(first, &series);
    size_t first_size = series.size;
    snapshot_encode(&later->ruleset, &series);

    assert_same_answers(&later->ruleset, cursor_over(series.data, series.size));
    assert_same_answers(first, cursor_over(series.data, series.size - 1));
    assert_null(snapshot_load(cursor_over(series.data, first_size - 1), first->context.environment,
                              &error));
    live_rules_free(later);
    ruleset_free(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_of_each_template_gives_the_same_verdicts),
        cmocka_unit_test(the_last_complete_snapshot_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
