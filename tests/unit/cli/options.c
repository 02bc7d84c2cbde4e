#include "tests/support/unit.h"

#include "cli/options.h"
#include <string.h>

struct values {
    bool monitor;
    const char *name, *shell;
    struct strvec ports;
};

static const struct option_spec specs[] = {
    {"monitor", 'm', OPTION_FLAG, offsetof(struct values, monitor)},
    {"template", 't', OPTION_TEXT, offsetof(struct values, name), "NAME"},
    {"shell", 0, OPTION_TEXT, offsetof(struct values, shell), "default|user"},
    {"port", 'p', OPTION_LIST, offsetof(struct values, ports), "PORT"},
};

static const struct subcommand runner = {.operands = "COMMAND",
                                         .hint = HINT_COMMAND,
                                         .options = specs,
                                         .option_count = COUNT_OF(specs),
                                         .options_size = sizeof(struct values)};

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})

static void flags_take_every_usual_spelling_and_end_at_the_command(void **state)
{
    (void)state;
    struct parsed_options parsed;
    struct error error;
    assert_true(options_parse(
        &runner, WORDS("-mt", "code", "-p1", "-p=2", "--port=3", "--port", "4", "ls", "-t", "--"),
        &parsed, &error));
    const struct values *values = parsed.values;
    assert_true(values->monitor);
    assert_string_equal(values->name, "code");
    assert_int_equal(values->ports.count, 4);
    assert_string_equal(values->ports.items[1], "2");
    assert_int_equal(parsed.operand_count, 3);
    assert_string_equal(parsed.operands[2], "--");
    options_free(&runner, &parsed);
}

static void expect_error(char *const *words, const char *expected)
{
    struct parsed_options parsed;
    struct error error;
    assert_false(options_parse(&runner, words, &parsed, &error));
    assert_string_equal(error.text, expected);
    options_free(&runner, &parsed);
}

static void a_wrong_flag_is_named(void **state)
{
    (void)state;
    expect_error(WORDS("--mon"), "unknown flag: --mon");
    expect_error(WORDS("-mx"), "unknown flag: -x");
    expect_error(WORDS("-t"), "-t needs a value: NAME");
    expect_error(WORDS("--monitor=2"), "--monitor takes no value");
    expect_error(WORDS("--shell", "use"), "--shell takes default|user, not \"use\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_take_every_usual_spelling_and_end_at_the_command),
        cmocka_unit_test(a_wrong_flag_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
