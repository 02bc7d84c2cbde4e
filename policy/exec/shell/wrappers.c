#include "policy/exec/shell/wrappers.h"

#include "base/text.h"
#include <string.h>

/* `valued`, `idle` and `script` are sets of option letters. Those in `valued` take a value. Those
 * in `idle` make the program run nothing that can be checked. Those in `script` give it a shell
 * string or a module to run. */
static const struct wrapper {
    const char *names;
    enum run_kind kind;
    const char *valued, *valued_long, *idle, *script;
    unsigned flags;
    unsigned operands; /* how many operands come before the command */
} wrappers[] = {
    {"sh bash rbash dash ash ksh# mksh zsh fish", RUNS_FILE, "oO", "rcfile init-file",
     .flags = WRAPPER_SHELL},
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
     .flags = WRAPPER_MULTI_CALL},
    {"busybox toybox coreutils", RUNS_WORDS, .flags = WRAPPER_MULTI_CALL},
    {"eval", RUNS_JOINED, .flags = WRAPPER_NO_OPTIONS},
    {"watch", RUNS_JOINED, "nq", "interval equexit"},
    {"trap", RUNS_STRING, .idle = "lp"},
    {"builtin nohup setsid unbuffer caffeinate", RUNS_WORDS},
    {"command", RUNS_WORDS, .idle = "vV"},
    {"exec", RUNS_WORDS, "a"},
    {"env", RUNS_WORDS, "uCaP", "unset chdir argv0", .script = "S",
     .flags = WRAPPER_ASSIGNS | WRAPPER_SPLITS},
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
     .flags = WRAPPER_ADDS_WORDS},
    {"sudo", RUNS_WORDS, "CDghpRrTtUu",
     "close-from chdir group host prompt chroot role command-timeout type other-user user", "elvVK",
     .flags = WRAPPER_ASSIGNS | WRAPPER_FALLS_TO_SHELL},
    {"doas", RUNS_WORDS, "au", .idle = "CL", .flags = WRAPPER_FALLS_TO_SHELL},
    {"su", RUNS_WORDS, "gGsw", "group supp-group shell whitelist-environment", .script = "c",
     .flags = WRAPPER_FALLS_TO_SHELL, .operands = 1},
    {"script", RUNS_WORDS, "BEImOoT", .script = "c", .flags = WRAPPER_FALLS_TO_SHELL,
     .operands = 1},
    {"chroot", RUNS_WORDS, .valued_long = "userspec groups", .flags = WRAPPER_FALLS_TO_SHELL,
     .operands = 1},
    {"unshare", RUNS_WORDS, "RwSG", "root wd setuid setgid propagation",
     .flags = WRAPPER_FALLS_TO_SHELL},
    {"nsenter", RUNS_WORDS, "tSG", "target setuid setgid", .flags = WRAPPER_FALLS_TO_SHELL},
};

struct scan {
    const struct wrapper *wrapper;
    const struct shell_word *words;
    size_t count, at;
    struct run_target target;
    bool idle, only_parses, string_follows, reads_input;
};

bool word_listed_n(const char *list, const char *word, size_t length)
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

bool word_listed(const char *list, const char *word)
{
    return word_listed_n(list, word, strlen(word));
}

static const struct wrapper *wrapper_named(const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (word_listed_n(wrappers[i].names, name, length))
            return &wrappers[i];
    return NULL;
}

bool wrapper_is_multi_call(const char *name)
{
    const struct wrapper *wrapper = wrapper_named(name);
    return wrapper && wrapper->flags & WRAPPER_MULTI_CALL;
}

static bool has_letter(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

/* GNU programs accept any prefix of a long option. */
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
    const struct wrapper *wrapper = scan->wrapper;
    size_t length = strcspn(name, "=");
    const char *attached = name[length] ? name + length + 1 : NULL;
    bool wraps = wrapper->kind != RUNS_FILE;
    scan->idle |= word_listed_n("help version eval print", name, length);
    scan->target.replaces |= abbreviates("replace", name, length);
    if ((wrapper->flags & WRAPPER_MULTI_CALL && word_listed_n("coreutils-prog", name, length)) ||
        (wraps && wrapper->script && abbreviates("command split-string", name, length)))
        scan->target.text = take_value(scan, attached);
    else if (wraps ? abbreviates(wrapper->valued_long, name, length)
                   : word_listed_n(wrapper->valued_long, name, length))
        take_value(scan, attached);
}

static void scan_letters(struct scan *scan, const char *letters)
{
    const struct wrapper *wrapper = scan->wrapper;
    bool shell = wrapper->flags & WRAPPER_SHELL, unsets = letters[-1] == '+';
    for (const char *letter = letters; *letter; letter++) {
        const char *attached = letter[1] && !shell ? letter + 1 : NULL;
        scan->idle |= has_letter(wrapper->idle, *letter);
        if (shell && *letter == 'n')
            scan->only_parses = !unsets;
        scan->string_follows |= shell && *letter == 'c';
        scan->reads_input |= shell && *letter == 's';
        scan->target.replaces |= *letter == 'I' || *letter == 'i';
        if (has_letter(wrapper->script, *letter))
            scan->target.text = take_value(scan, attached);
        else if (has_letter(wrapper->valued, *letter))
            take_value(scan, attached);
        else
            continue;
        if (!shell)
            return;
    }
}

/* Skips the wrapper's own options and operands. Stops at the first other word, or at an option
 * value that names what to run. */
static void scan_own_words(struct scan *scan)
{
    const struct wrapper *wrapper = scan->wrapper;
    unsigned operands = wrapper->operands;
    bool shell = wrapper->flags & WRAPPER_SHELL, options = !(wrapper->flags & WRAPPER_NO_OPTIONS);
    for (; scan->at < scan->count; scan->at++) {
        const char *word = scan->words[scan->at].text;
        if ((options || scan->at == 1) &&
            (text_equal(word, "--") || (shell && text_equal(word, "-"))))
            options = false;
        else if (options && text_starts(word, "--"))
            scan_long(scan, word + 2);
        else if (options && (word[0] == '-' || (shell && word[0] == '+')) &&
                 (word[1] || wrapper->kind == RUNS_WORDS))
            scan_letters(scan, word + 1);
        else if (operands)
            operands--;
        else if (!(wrapper->flags & WRAPPER_ASSIGNS) || !strchr(word, '='))
            return;
        if (scan->target.text)
            return;
    }
}

static enum run_kind kind_of_option(struct scan *scan)
{
    const struct wrapper *wrapper = scan->wrapper;
    if (wrapper->kind == RUNS_FILE || wrapper->flags & WRAPPER_MULTI_CALL)
        return RUNS_FILE;
    if (!(wrapper->flags & WRAPPER_SPLITS))
        return RUNS_STRING;
    scan->at++;
    return RUNS_JOINED;
}

static enum run_kind kind_of_operand(struct scan *scan)
{
    const struct wrapper *wrapper = scan->wrapper;
    if (scan->at == scan->count) {
        bool reads = wrapper->kind == RUNS_FILE || wrapper->flags & WRAPPER_FALLS_TO_SHELL;
        return reads && !scan->string_follows ? RUNS_INPUT : RUNS_NOTHING;
    }
    if (wrapper->kind == RUNS_WORDS || wrapper->kind == RUNS_JOINED)
        return wrapper->kind;
    const char *text = scan->target.text = scan->words[scan->at].text;
    if (scan->string_follows || wrapper->kind == RUNS_STRING)
        return RUNS_STRING;
    bool is_stream = text_equal(text, "-") || strstr(text, "dev/stdin") || strstr(text, "/fd/");
    return scan->reads_input || is_stream ? RUNS_INPUT : RUNS_FILE;
}

struct run_target wrapper_target(const char *name, const struct shell_word *words, size_t count)
{
    struct scan scan = {.wrapper = wrapper_named(name), .words = words, .count = count, .at = 1};
    if (!scan.wrapper)
        return scan.target;
    scan_own_words(&scan);
    scan.target.kind = scan.target.text ? kind_of_option(&scan) : kind_of_operand(&scan);
    /* An interactive shell ignores -n, so that counts only for a file. */
    if (scan.idle || (scan.only_parses && scan.target.kind == RUNS_FILE))
        scan.target.kind = RUNS_NOTHING;
    scan.target.flags = scan.wrapper->flags;
    scan.target.first = scan.at;
    scan.target.replaces &= (scan.wrapper->flags & WRAPPER_ADDS_WORDS) != 0;
    return scan.target;
}
