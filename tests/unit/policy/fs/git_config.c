#include "tests/support/unit.h"

#include "base/text.h"
#include "policy/fs/git_config.h"
#include <string.h>

#define ORIGIN "[remote \"origin\"]\nurl = https://a.test/x\n"

static void what_git_might_read_differently_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "a = b\n",           "[a.b]\n",        "[a] b = c\n",       "[a\n",
        "[a \"b]\n",         "[a \"b\" ]\n",   "[a \"\\b\"]\n",     "[]\n",
        "[a]\nb = \"c\n\"",  "[a]\nb = \\x\n", "[a]\nb = c\\",      "[a]\nb # c\n",
        "[a]\nb = c\rd = e", "[a]\n1 = b\n",   "\xef\xbb\xbf[a]\n",
    };
    struct git_config config = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (git_config_parse(texts[i], strlen(texts[i]), &config))
            fail_msg("accepted %s", texts[i]);
        git_config_free(&config);
    }
    assert_false(git_config_parse("[a]\n\0b", 6, &config));
    git_config_free(&config);
}

static void entries_end_where_git_ends_them(void **state)
{
    (void)state;
    static const char text[] = "# c\r\n[Core \"S\\\"\"] ; c\n\tOne = a\\\n[b] # c \\\nTwo\n3=";
    struct git_config config = {0};
    assert_true(git_config_parse(text, strlen(text) - 2, &config));
    assert_int_equal(config.count, 2);
    assert_string_equal(config.entries[0].key, "Core.S\".One");
    assert_string_equal(config.entries[0].value, "a\\\n[b]");
    assert_string_equal(config.entries[1].name, "two");
    assert_null(config.entries[1].value);
    git_config_free(&config);
}

static void only_harmless_changes_pass(void **state)
{
    (void)state;
    static const struct {
        const char *before, *after, *refused;
    } cases[] = {
        {ORIGIN, ORIGIN "[branch \"a\"]\nremote = origin\nmerge = refs/heads/a\n", NULL},
        {ORIGIN, ORIGIN "[branch \"a\"]\nremote = folder\n", "branch.a.remote"},
        {"[branch \"a\"]\nremote = ../x\n", "[branch \"a\"]\nremote = ../x\nrebase\n", NULL},
        {ORIGIN, ORIGIN "[REMOTE \"origin\"]\nURL = https://b.test/x\n", "REMOTE.origin.URL"},
        {ORIGIN, "", "remote.origin.url"},
        {"", "[remote \"a\"]\nurl = ssh://git@a.test:22/x\n", NULL},
        {"", "[remote \"a\"]\nurl = git@a.test:x/y.git\n", NULL},
        {"", "[remote \"a\"]\nurl = ssh://-oProxyCommand/x\n", "remote.a.url"},
        {"", "[remote \"a\"]\nurl = a.test:-x\n", "remote.a.url"},
        {"", "[remote \"a\"]\nurl = helper://a.test/x\n", "remote.a.url"},
        {"", "[remote \"a\"]\nurl = helper::x\n", "remote.a.url"},
        {"", "[remote \"https://a.test/x\"]\nurl = https://b.test/x\n",
         "remote.https://a.test/x.url"},
        {"[a]\nb = 1\nb = 2\n", "[a]\nb = 2\nb = 1\n", "a.b"},
        {"[a]\nb = 1\nc = 2\n", "[a]\nc = 2\n", "a.b"},
        {"[a]\nb = 1\n", "[user]\nname = x\\\n[a]\nb = 1\n", "user.b"},
        {"[a]\nb = 1\n", "[A]\n  B=1 # same\n[tool \"x/y\"]\nz = 1\n", NULL},
    };
    AUTO_STRVEC struct strvec allowed = {0};
    strvec_add(&allowed, "tool.*");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct git_config before = {0}, after = {0};
        assert_true(git_config_parse(cases[i].before, strlen(cases[i].before), &before));
        assert_true(git_config_parse(cases[i].after, strlen(cases[i].after), &after));
        const struct git_config_entry *entry =
            git_config_refused(&(struct git_config_change){&before, &after, &allowed});
        if (!text_equal(entry ? entry->key : NULL, cases[i].refused))
            fail_msg("%s: refused %s", cases[i].after, entry ? entry->key : "nothing");
        git_config_free(&before);
        git_config_free(&after);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_git_might_read_differently_is_refused),
        cmocka_unit_test(entries_end_where_git_ends_them),
        cmocka_unit_test(only_harmless_changes_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
