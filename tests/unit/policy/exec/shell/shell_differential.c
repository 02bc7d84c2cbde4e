/* Compares the shell reader with real shells, on seeded random scripts. */
#include "base/text.h"
#include "policy/exec/shell/shell_script.h"
#include "policy/exec/ssh/ssh_check.h"
#include "tests/support/command_policy.h"
#include "tests/support/unit.h"
#include <string.h>

#define SCRIPTS 250
#define SOUPS 60000

/* Every command of a form runs exactly once. @ is a list, ^ a simple command, and % an argument;
 * `decoy` must never run. A form that starts with E takes its list as one quoted word. */
static const char *const forms[] = {
    "^",
    "^",
    "@; @",
    "@\n@",
    "@ && @",
    "! ^ || ^",
    "^ | ^",
    "^ |& ^",
    "^ |\n^",
    "^ & ^; wait",
    "( @ )",
    "{ @; }",
    "{ @\n} >/dev/null",
    "if @; then @; fi",
    "if ! ^; then :; else @; fi",
    "if ! ^\nthen :\nelif @\nthen @\nfi",
    "while @; do @; break; done",
    "until @; do :; done",
    "for x in decoy; do @; done",
    "for ((i = 0; i < 1; i++)) { @; }",
    "case decoy in (a|*) @;; esac",
    "case x in\nx) @ ;&\ndecoy) @\nesac",
    "x=$( @ )",
    "x=\"a $( @ ) b\"",
    "^ $( @ )",
    "x=`^`",
    ": \"${unset:-$( @ )}\"",
    ": ${unset:-'$(decoy)'}$( @ )",
    ": $((1 + $( @ ) 2 << 1))",
    "((1 < 2 $( @ )))",
    "((^) && (^))",
    ": $((^) )",
    "[[ a < b && ( x =~ ^^(#|x)$ ) && x$( @ ) ]]",
    "x=(decoy $( @ )\n# decoy\n)",
    "read -r x < <( @ ) || :",
    "A=1 B='x y' a[1]+=2 :; C=3 ^",
    "2>/dev/null ^ >&2 </dev/null",
    "^ <<<decoy",
    "^ # ; decoy\n:",
    "^ <<'E'\n$(decoy)\ndecoy\nE\n:",
    "^ <<-E; ^\n\tdecoy \\$(decoy) '$(^)'\n\tE\n:",
    "^ <<A <<\\B\ndecoy\\\nA\nA\n`decoy`\nB\n:",
    "f() { @; }; f",
    "function g\n{ @; }; g",
    "time -p ^",
    "^ \\\n % &\\\n& ^",
    "command -p ^",
    "command -v decoy || ^",
    "Eeval @",
    "E/bin/bash -ec @ decoy",
    "E(trap @ EXIT)",
    "x=\"$\\\n( @ )\"",
    "x=$(case x in x) @;; esac)",
    "x=$(: ')' # )\n@\n)",
};

static const char *const arguments[] = {
    "a",           "'b c'",        "\"d;e\"",    "f\\ g",
    "''",          "h#i",          "'$(decoy)'", "\"\\$(decoy)\"",
    "\\`decoy",    "\"j\\k\\\\\"", "'l'\\''m'",  "$'n\\x41\\101\\'\\q'",
    "$'o\\0cut'p", "$\"q\"",       "if",         "}",
    "{}",          "done",         "r\\\ns",     "\"'\"",
    "t=u",         "\\;",          "\\#",        "[",
    "$",           "\"$\"",        "!",          "2",
    "\\&\\&",
};

static const char *const spellings[] = {"c%u",     "'c%u'",      "\\c%u",
                                        "\"c\"%u", "$'\\x63'%u", "c\\\n%u"};

struct generator {
    uint64_t seed;
    unsigned commands;
};

static void add_simple(struct generator *generator, bool plain, struct buffer *out)
{
    const char *spelling = plain ? "c%u" : PICK(&generator->seed, spellings);
    const char *number = strstr(spelling, "%u");
    buffer_printf(out, "%.*s%u%s", (int)(number - spelling), spelling, generator->commands++,
                  number + 2);
    for (unsigned count = plain ? 0 : next_below(&generator->seed, 3); count; count--)
        buffer_printf(out, " %s", PICK(&generator->seed, arguments));
    buffer_add_char(out, ' ');
}

static void add_list(struct generator *generator, unsigned depth, struct buffer *out)
{
    const char *form = depth ? PICK(&generator->seed, forms) : "^";
    bool quotes = *form == 'E', plain = strchr(form, '`') || strstr(form, "((^");
    for (const char *at = form + quotes; *at; at++) {
        AUTO_BUFFER struct buffer inner = {0};
        if (*at == '^' && at[1] == '^') {
            buffer_add_char(out, *at++);
        } else if (*at == '^') {
            add_simple(generator, plain, out);
        } else if (*at == '%') {
            buffer_add_text(out, PICK(&generator->seed, arguments));
        } else if (*at == '@' && quotes) {
            add_list(generator, depth - 1, &inner);
            text_add_shell(out, inner.data);
        } else if (*at == '@') {
            add_list(generator, depth - 1, out);
        } else {
            buffer_add_char(out, *at);
        }
    }
}

static bool is_probe(const char *name)
{
    return text_equal(name, "decoy") || (name[0] == 'c' && name[1] >= '0' && name[1] <= '9');
}

/* Each command that we find must be among those that ran. Returns how many there are. */
static unsigned count_found(const char *text, const char *ran)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    unsigned found = 0;
    shell_script_read(&script, text);
    shell_script_unwrap(&script);
    if (script.traits & (SHELL_MALFORMED | SHELL_TOO_LARGE))
        fail_msg("not understood:\n%s", text);
    for (const struct shell_command *command = script.commands;
         command < script.commands + script.count; command++) {
        AUTO_BUFFER struct buffer line = {0};
        if (!is_probe(command->words->text))
            continue;
        buffer_add_char(&line, '\n');
        for (size_t i = 0; i < command->count; i++)
            if (!command->words[i].unknown)
                buffer_printf(&line, "<%s>", command->words[i].text);
        buffer_add_char(&line, '\n');
        if (!strstr(ran, line.data))
            fail_msg("bash did not run%sin:\n%s", line.data, text);
        found++;
    }
    return found;
}

static void finds_exactly_the_commands_that_bash_runs(void **state)
{
    struct generator generator = {.seed = 1};
    AUTO_STRVEC struct strvec scripts = {0};
    AUTO_BUFFER struct buffer driver = {0};
    AUTO_BUFFER struct buffer ran = {0};
    unsigned made[SCRIPTS], lines = 0;
    (void)state;
    buffer_add_text(
        &driver, "command_not_found_handle() { printf -v x '<%s>' \"$@\"; echo \"$x\" >&9; }\n"
                 "export -f command_not_found_handle; PATH=/none; exec 9>&1 2>/dev/null; echo\n");
    for (size_t i = 0; i < SCRIPTS; i++) {
        AUTO_BUFFER struct buffer text = {0};
        unsigned before = generator.commands;
        add_list(&generator, 1 + (unsigned)i % 3, &text);
        made[i] = generator.commands - before;
        strvec_add(&scripts, text.data);
        buffer_add_text(&driver, "(eval ");
        text_add_shell(&driver, text.data);
        buffer_add_text(&driver, ")\n");
    }
    run_in_shell("bash", driver.data, &ran);
    for (size_t i = 0; i < SCRIPTS; i++)
        if (count_found(scripts.items[i], buffer_text(&ran)) != made[i])
            fail_msg("a command was missed in:\n%s", scripts.items[i]);
    for (const char *at = ran.data; (at = strstr(at, "\n<")); at++)
        lines++;
    assert_int_equal(lines, generator.commands);
}

static const char *const scraps[] = {
    "ok", "ok ", "ok ",  " ok", "bad",       " bad",  "bad ", " ",     " ",  "'",   "'",     "\"",
    "\"", "\\",  "\\\n", "\n",  ";",         "&",     "|",    "#",     "$",  "(",   ")",     "{",
    "}",  "`",   "<",    ">",   "/dev/null", "=",     "x",    "2",     "!",  "$x",  "${",    "*",
    "[",  "]",   "-",    "\t",  "\r",        "time ", "if ",  "then ", "fi", "do ", "case ", " in ",
};

/* Whatever an allow list lets through must run nothing else, and write no file, in any shell. */
static void no_shell_finds_more_in_an_allowed_remote_command(void **state)
{
    COMMAND_POLICY(policy, .allow_hosts = "box", .allow_remote = "ok");
    AUTO_BUFFER struct buffer driver = {0};
    uint64_t seed = 2;
    unsigned allowed = 0;
    (void)state;
    buffer_add_text(&driver, "mkdir -p empty; cd empty; PATH=/none; exec 9>&1 2>/dev/null\n"
                             "ok() { :; }; bad() { echo \"ran bad: $s\" >&9; }\n"
                             "try() { s=$1; (eval \"$s\"; wait); for f in *; do "
                             "[ -e \"$f\" ] && echo \"wrote: $s\" && exit; done; }\n");
    for (size_t i = 0; i < SOUPS && allowed < 700; i++) {
        AUTO_BUFFER struct buffer text = {0};
        buffer_add_text(&text, "ok ");
        for (unsigned count = 3 + next_below(&seed, 7); count; count--)
            buffer_add_text(&text, PICK(&seed, scraps));
        if (!strstr(text.data, "bad") || !strpbrk(text.data, "\n;&|(`>") ||
            !ssh_check_remote(&policy.context, text.data, &policy.finding))
            continue;
        allowed++;
        buffer_add_text(&driver, "try ");
        text_add_shell(&driver, text.data);
        buffer_add_char(&driver, '\n');
    }
    buffer_add_text(&driver, "try 'ok; bad'\n");
    assert_true(allowed > 300);
    const char *const shells[] = {"bash", "sh"};
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        AUTO_BUFFER struct buffer ran = {0};
        run_in_shell(shells[i], driver.data, &ran);
        assert_string_equal(buffer_text(&ran), "ran bad: ok; bad\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_exactly_the_commands_that_bash_runs),
        cmocka_unit_test(no_shell_finds_more_in_an_allowed_remote_command),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, NULL);
}
