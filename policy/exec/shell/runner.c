#include "policy/exec/shell/runner.h"

#include "base/text.h"
#include <string.h>

/* `valued`, `idle` and `script` are option letters: those that take a value, that make the program
 * run nothing that we can follow, and that give it a shell string or a module. */
static const struct runner {
    const char *names;
    enum run_kind kind;
    const char *valued, *valued_long, *idle, *script;
    unsigned flags;
    unsigned operands; /* its own, before the command */
} runners[] = {
    {"sh bash rbash dash ash ksh# mksh zsh fish", RUNS_FILE, "oO", "rcfile init-file",
     .flags = RUNNER_SHELL},
    {"source .", RUNS_FILE},
    {"node nodejs", RUNS_FILE, "rC",
     "require import loader experimental-loader conditions env-file title input-type", "epcvh"},
    {"python# pypy#", RUNS_FILE, "WX", "check-hash-based-pycs", "cVh", "m"},
    {"perl#", RUNS_FILE, "IMm", .idle = "eEvVc"},
    {"ruby#", RUNS_FILE, "IrCE", .idle = "evc"},
    {"php#", RUNS_FILE, "cdz", .idle = "rvlim"},
    {"ld.so ld-linux.so.# ld-linux-x86-64.so.# ld-linux-aarch64.so.# ld-musl-x86_64.so.# "
     "ld-musl-aarch64.so.#",
     RUNS_WORDS, .valued_long = "library-path preload audit argv0 inhibit-rpath",
     .flags = RUNNER_MULTI_CALL},
    {"busybox toybox coreutils", RUNS_WORDS, .flags = RUNNER_MULTI_CALL},
    {"eval", RUNS_JOINED, .flags = RUNNER_NO_OPTIONS},
    {"watch", RUNS_JOINED, "nq", "interval equexit"},
    {"trap", RUNS_STRING, .idle = "lp"},
    {"builtin nohup setsid unbuffer caffeinate", RUNS_WORDS},
    {"command", RUNS_WORDS, .idle = "vV"},
    {"exec", RUNS_WORDS, "a"},
    {"env", RUNS_WORDS, "uCaP", "unset chdir argv0", .script = "S",
     .flags = RUNNER_ASSIGNS | RUNNER_SPLITS},
    {"nice", RUNS_WORDS, "n", "adjustment"},
    {"ionice", RUNS_WORDS, "cn", "class classdata", "pPu"},
    {"stdbuf", RUNS_WORDS, "ioe", "input output error"},
    {"time", RUNS_WORDS, "fo", "format output"},
    {"timeout", RUNS_WORDS, "sk", "signal kill-after", .operands = 1},
    {"taskset", RUNS_WORDS, .idle = "p", .operands = 1},
    {"chrt", RUNS_WORDS, "TPD", .idle = "pm", .operands = 1},
    {"flock", RUNS_WORDS, "wE", "wait timeout conflict-exit-code", .script = "c", .operands = 1},
    {"strace ltrace", RUNS_WORDS, "abeEIoOpPsSuUX", "output"},
    {"xargs", RUNS_WORDS, "adEILnPs",
     "arg-file delimiter max-args max-procs max-chars process-slot-var",
     .flags = RUNNER_ADDS_WORDS},
    {"sudo", RUNS_WORDS, "CDghpRrTtUu",
     "close-from chdir group host prompt chroot role command-timeout type other-user user", "elvVK",
     .flags = RUNNER_ASSIGNS | RUNNER_FALLS_TO_SHELL},
    {"doas", RUNS_WORDS, "au", .idle = "CL", .flags = RUNNER_FALLS_TO_SHELL},
    {"su", RUNS_WORDS, "gGsw", "group supp-group shell whitelist-environment", .script = "c",
     .flags = RUNNER_FALLS_TO_SHELL, .operands = 1},
    {"script", RUNS_WORDS, "BEImOoT", .script = "c", .flags = RUNNER_FALLS_TO_SHELL, .operands = 1},
    {"chroot", RUNS_WORDS, .valued_long = "userspec groups", .flags = RUNNER_FALLS_TO_SHELL,
     .operands = 1},
    {"unshare", RUNS_WORDS, "RwSG", "root wd setuid setgid propagation",
     .flags = RUNNER_FALLS_TO_SHELL},
    {"nsenter", RUNS_WORDS, "tSG", "target setuid setgid", .flags = RUNNER_FALLS_TO_SHELL},
};

struct scan {
    const struct runner *runner;
    const struct shell_word *words;
    size_t count, at;
    struct run_target target;
    bool idle, only_parses, string_follows, reads_input;
};

bool word_listed(const char *list, const char *word, size_t length)
{
    for (const char *entry = list; entry && *entry; entry += strspn(entry, " ")) {
        size_t size = strcspn(entry, " ");
        bool versioned = entry[size - 1] == '#';
        size_t stem = size - versioned;
        if (stem <= length && memcmp(entry, word, stem) == 0 &&
            (stem == length || (versioned && stem + strspn(word + stem, "0123456789.") >= length)))
            return true;
        entry += size;
    }
    return false;
}

static const struct runner *runner_named(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (word_listed(runners[i].names, name, length))
            return &runners[i];
    return NULL;
}

bool runner_is_multi_call(const char *name)
{
    const struct runner *runner = runner_named(name);
    return runner && runner->flags & RUNNER_MULTI_CALL;
}

static bool has_letter(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

/* GNU programs take any beginning of a long option. */
static bool abbreviates(const char *list, const char *name, size_t length)
{
    for (const char *entry = list; entry && *entry; entry += strspn(entry, " ")) {
        if (strncmp(entry, name, length) == 0)
            return true;
        entry += strcspn(entry, " ");
    }
    return false;
}

/* The rest of this word if there is any, else the next word. */
static const char *take_value(struct scan *scan, const char *attached)
{
    if (attached)
        return attached;
    return scan->at + 1 < scan->count ? scan->words[++scan->at].text : "";
}

static void scan_long(struct scan *scan, const char *name)
{
    const struct runner *runner = scan->runner;
    size_t length = strcspn(name, "=");
    const char *attached = name[length] ? name + length + 1 : NULL;
    bool wraps = runner->kind != RUNS_FILE;
    scan->idle |= word_listed("help version eval print", name, length);
    scan->target.replaces |= abbreviates("replace", name, length);
    if ((runner->flags & RUNNER_MULTI_CALL && word_listed("coreutils-prog", name, length)) ||
        (wraps && runner->script && abbreviates("command split-string", name, length)))
        scan->target.text = take_value(scan, attached);
    else if (wraps ? abbreviates(runner->valued_long, name, length)
                   : word_listed(runner->valued_long, name, length))
        take_value(scan, attached);
}

static void scan_letters(struct scan *scan, const char *letters)
{
    const struct runner *runner = scan->runner;
    bool shell = runner->flags & RUNNER_SHELL, unsets = letters[-1] == '+';
    for (const char *letter = letters; *letter; letter++) {
        const char *attached = letter[1] && !shell ? letter + 1 : NULL;
        scan->idle |= has_letter(runner->idle, *letter);
        if (shell && *letter == 'n')
            scan->only_parses = !unsets;
        scan->string_follows |= shell && *letter == 'c';
        scan->reads_input |= shell && *letter == 's';
        scan->target.replaces |= *letter == 'I' || *letter == 'i';
        if (has_letter(runner->script, *letter))
            scan->target.text = take_value(scan, attached);
        else if (has_letter(runner->valued, *letter))
            take_value(scan, attached);
        else
            continue;
        if (!shell)
            return;
    }
}

/* Stops at the first word that is not the runner's own, or at the value that names what it runs. */
static void scan_own_words(struct scan *scan)
{
    const struct runner *runner = scan->runner;
    unsigned operands = runner->operands;
    bool shell = runner->flags & RUNNER_SHELL, options = !(runner->flags & RUNNER_NO_OPTIONS);
    for (; scan->at < scan->count; scan->at++) {
        const char *word = scan->words[scan->at].text;
        if ((options || scan->at == 1) &&
            (text_equal(word, "--") || (shell && text_equal(word, "-"))))
            options = false;
        else if (options && text_starts(word, "--"))
            scan_long(scan, word + 2);
        else if (options && (word[0] == '-' || (shell && word[0] == '+')) &&
                 (word[1] || runner->kind == RUNS_WORDS))
            scan_letters(scan, word + 1);
        else if (operands)
            operands--;
        else if (!(runner->flags & RUNNER_ASSIGNS) || !strchr(word, '='))
            return;
        if (scan->target.text)
            return;
    }
}

static enum run_kind kind_of_option(struct scan *scan)
{
    const struct runner *runner = scan->runner;
    if (runner->kind == RUNS_FILE || runner->flags & RUNNER_MULTI_CALL)
        return RUNS_FILE;
    if (!(runner->flags & RUNNER_SPLITS))
        return RUNS_STRING;
    scan->at++;
    return RUNS_JOINED;
}

static enum run_kind kind_of_operand(struct scan *scan)
{
    const struct runner *runner = scan->runner;
    if (scan->at == scan->count) {
        bool reads = runner->kind == RUNS_FILE || runner->flags & RUNNER_FALLS_TO_SHELL;
        return reads && !scan->string_follows ? RUNS_INPUT : RUNS_NOTHING;
    }
    if (runner->kind == RUNS_WORDS || runner->kind == RUNS_JOINED)
        return runner->kind;
    const char *text = scan->target.text = scan->words[scan->at].text;
    if (scan->string_follows || runner->kind == RUNS_STRING)
        return RUNS_STRING;
    bool is_stream = text_equal(text, "-") || strstr(text, "dev/stdin") || strstr(text, "/fd/");
    return scan->reads_input || is_stream ? RUNS_INPUT : RUNS_FILE;
}

struct run_target runner_target(const char *name, const struct shell_word *words, size_t count)
{
    struct scan scan = {.runner = runner_named(name), .words = words, .count = count, .at = 1};
    if (!scan.runner)
        return scan.target;
    scan_own_words(&scan);
    scan.target.kind = scan.target.text ? kind_of_option(&scan) : kind_of_operand(&scan);
    /* An interactive shell ignores -n, so that counts only for a file. */
    if (scan.idle || (scan.only_parses && scan.target.kind == RUNS_FILE))
        scan.target.kind = RUNS_NOTHING;
    scan.target.flags = scan.runner->flags;
    scan.target.first = scan.at;
    scan.target.replaces &= (scan.runner->flags & RUNNER_ADDS_WORDS) != 0;
    return scan.target;
}
