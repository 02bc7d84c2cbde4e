/* Matches a pattern's words against a command's, skipping the options between them. */
#include "policy/exec/command_pattern.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/exec/command_options.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

/* Bounds the backtracking that repeated, ambiguous options can cause. Past the limit, a deny counts
 * as matching. */
#define MAX_STEPS 100000

enum arity {
    TAKES_NOTHING,
    TAKES_VALUE,
    TAKES_UNKNOWN
};

/* The options of known programs: `valued` ones take a value, and `plain` ones don't. An option in
 * neither list may or may not take one. If `plain` is NULL, all other options before the subcommand
 * are plain. */
static const struct program {
    const char *names, *valued, *plain;
    const char *unsafe; /* can make it run something else, so an allow never skips them */
} programs[] = {
    {"git", "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source",
     .unsafe = "-c --config-env --exec-path -p --paginate"},
    {"gh", "-R --repo"},
    {"npm pnpm yarn",
     "-C --prefix --dir --cwd --registry --loglevel --workspace -F --filter --cache --tag",
     "-s --silent -q --quiet -d --verbose -g --global -y --yes -r --recursive --workspaces -ws "
     "--if-present --json --offline --ignore-scripts"},
    {"cargo", "-C -Z --color --config --explain", .unsafe = "--config"},
    {"docker podman",
     "-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey -e --env -p "
     "--publish -v --volume -w --workdir -u --user --name --network --entrypoint",
     "-D --debug --tls --tlsverify -d -i -t -it --rm"},
    {"kubectl helm",
     "-n --namespace --context --kube-context --cluster --user --kubeconfig -s --server",
     "-A --all-namespaces", "--kubeconfig"},
    {"systemctl", "-H --host -M --machine -t --type -p --property -n --lines -o --output --state",
     "--user --system --no-pager -q --quiet -l --full -a --all -f --force -i --now --no-block"},
};

struct word_match {
    const struct pattern_stage *stage;
    const struct command_view *view;
    const struct program *program;
    enum match_mode mode;
    size_t steps;
};

static const struct program *program_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (word_listed(programs[i].names, name))
            return &programs[i];
    return NULL;
}

/* `+nightly` is how rustup's programs take a toolchain. */
static bool is_option(const char *word)
{
    return (word[0] == '-' || word[0] == '+') && word[1];
}

static enum arity arity_of(const struct program *program, const char *option, bool global)
{
    size_t length = strlen(option);
    if (strchr(option, '=') || text_equal(option, "--") || option[0] == '+')
        return TAKES_NOTHING;
    if (!program)
        return TAKES_UNKNOWN;
    if (word_listed_n(program->valued, option, length))
        return global ? TAKES_VALUE : TAKES_UNKNOWN;
    bool plain = program->plain ? word_listed_n(program->plain, option, length) : global;
    return plain ? TAKES_NOTHING : TAKES_UNKNOWN;
}

static bool word_matches(const struct pattern_word *wanted, const char *text)
{
    if (wanted->kind == WORD_EXACT)
        return text_equal(wanted->text, text);
    return wanted->kind == WORD_ANY || strncmp(wanted->text, text, wanted->length) == 0;
}

/* Whether an unknown word could expand to the wanted one. The text before its first expansion or
 * wildcard is fixed, but a variable can also split it into more words. */
static bool could_become(const struct pattern_word *wanted, const char *text)
{
    size_t fixed = strcspn(text, "$*?[{");
    if (strchr(text, '$') || !text[fixed] || wanted->kind == WORD_ANY)
        return true;
    return strncmp(text, wanted->text, fixed < wanted->length ? fixed : wanted->length) == 0 ||
           fixed == 0 || text[0] == '-';
}

static bool may_hide(const struct word_match *match, const struct pattern_word *wanted,
                     const struct shell_word *word)
{
    return word->unknown && match->mode == MATCH_DENY_UNKNOWN && could_become(wanted, word->text);
}

/* Alternative spellings of programs, subcommands and options. A deny matches all of them, but an
 * allow matches only the spelling that it gives. */

#define VERSIONED_PROGRAMS "python# pypy# pip# perl# ruby# gem# php#"
/* Others, such as find and terraform, have long options with one dash. */
#define CLUSTERING_PROGRAMS "rm cp mv chmod chown chgrp git"

struct program_words {
    const char *programs, *words;
};

static const struct program_words synonyms[] = {
    {"rm cp", "-r -R --recursive"}, {"chmod chown chgrp", "-R --recursive"},
    {"rm cp mv git", "-f --force"}, {"docker podman", "-v --volume"},
    {"gh", "create new"},           {"gh", "delete remove"},
    {"npm pnpm", "install i add"},  {"npm pnpm", "uninstall remove rm un"},
    {"npm pnpm", "run run-script"}, {"npm", "publish publis publi publ pub pu"},
};

static const struct program_words fillers[] = {
    {"docker podman", "container"},
    {"yarn", "npm"},
    {"pnpm", "recursive"},
};

/* Whether a program's name is `wanted` with a version, as `pip3.12` is `pip`. */
static bool spelling_is_version(const char *wanted, const char *name)
{
    if (!*wanted || !text_starts(name, wanted) || !word_listed(VERSIONED_PROGRAMS, name))
        return false;
    size_t length = strlen(wanted);
    return strchr(LETTERS, wanted[length - 1]) ? word_listed(VERSIONED_PROGRAMS, wanted)
                                               : name[length] == '.';
}

static bool is_same(const char *program, const char *wanted, const char *word, size_t length)
{
    if (strlen(wanted) == length && memcmp(wanted, word, length) == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (word_listed(synonyms[i].programs, program) && word_listed(synonyms[i].words, wanted) &&
            word_listed_n(synonyms[i].words, word, length))
            return true;
    return false;
}

/* Whether the word is one-letter options written together, as rm's `-rf` is. */
static bool spelling_is_cluster(const char *program, const char *word)
{
    return word[0] == '-' && word[1] && word[2] && !word[1 + strspn(word + 1, LETTERS)] &&
           word_listed(CLUSTERING_PROGRAMS, program);
}

/* Whether `word` is another name for the subcommand or option, as `i` is for npm's `install`, or
 * holds the option, as `--force=true` and git's `-uf` hold `-f`. */
static bool spelling_gives(const char *program, const char *wanted, const char *word)
{
    if (!spelling_is_cluster(program, word))
        return is_same(program, wanted, word, strcspn(word, word[0] == '-' ? "=" : ""));
    for (const char *letter = word + 1; *letter; letter++)
        if (is_same(program, wanted, (const char[]){'-', *letter, '\0'}, 2))
            return true;
    return false;
}

/* Whether the word may stand before a subcommand without changing it: `docker container run`. */
static bool spelling_is_filler(const char *program, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        if (word_listed(fillers[i].programs, program) && word_listed(fillers[i].words, word))
            return true;
    return false;
}

static bool word_denied(const struct word_match *match, const struct pattern_word *wanted,
                        const char *text)
{
    return word_matches(wanted, text) ||
           (wanted->kind == WORD_EXACT && spelling_gives(match->view->name, wanted->text, text));
}

static size_t match_from(struct word_match *match, size_t next, size_t at);

static size_t match_later(struct word_match *match, size_t next, size_t at)
{
    const struct pattern_word *wanted = &match->stage->words[next];
    for (size_t i = at; i < match->view->count; i++) {
        const struct shell_word *word = &match->view->words[i];
        if (word_matches(wanted, word->text) || may_hide(match, wanted, word))
            return match_from(match, next + 1, at);
    }
    return 0;
}

static size_t match_to_allow(struct word_match *match, size_t next, size_t at)
{
    const struct pattern_word *wanted = &match->stage->words[next];
    const struct program *program = match->program;
    for (bool is_value = false; at < match->view->count; at++) {
        const struct shell_word *word = &match->view->words[at];
        if (!is_value && word_matches(wanted, word->text) &&
            !(word->unknown && wanted->kind == WORD_ANY))
            return match_from(match, next + 1, at + 1);
        if (word->unknown || !program)
            return 0;
        if (next > 1) {
            size_t span = options_harmless_span(match->view, at);
            if (!span)
                return 0;
            at += span - 1;
            continue;
        }
        if (is_value) {
            is_value = false;
            continue;
        }
        enum arity arity = arity_of(program, word->text, true);
        if (!is_option(word->text) || arity == TAKES_UNKNOWN ||
            word_listed_n(program->unsafe, word->text, strcspn(word->text, "=")))
            return 0;
        is_value = arity == TAKES_VALUE;
    }
    return 0;
}

/* When the rule's next word is an option, another word is skipped only if it is the value of a
 * known option. So `git checkout --` doesn't match `git checkout -q HEAD --`, just as it doesn't
 * match without the -q. */
static enum arity arity_to_deny(const struct word_match *match, size_t next, const char *option)
{
    const struct program *program = match->program;
    enum arity arity = arity_of(program, option, next == 1);
    if (arity != TAKES_UNKNOWN || !is_option(match->stage->words[next].text))
        return arity;
    bool known = program && word_listed(program->valued, option);
    return known || next == 1 ? TAKES_UNKNOWN : TAKES_NOTHING;
}

static size_t match_to_deny(struct word_match *match, size_t next, size_t at)
{
    const struct pattern_word *wanted = &match->stage->words[next];
    for (enum arity before = TAKES_NOTHING; at < match->view->count; at++) {
        const struct shell_word *word = &match->view->words[at];
        size_t reached = 0;
        if (++match->steps > MAX_STEPS || may_hide(match, wanted, word))
            return at + 1;
        if ((before != TAKES_VALUE || is_option(wanted->text)) &&
            word_denied(match, wanted, word->text))
            reached = match_from(match, next + 1, at + 1);
        else if (next == 1 && spelling_is_filler(match->view->name, word->text))
            continue;
        if (reached || (before == TAKES_NOTHING && !is_option(word->text)))
            return reached;
        before = before != TAKES_VALUE && is_option(word->text)
                     ? arity_to_deny(match, next, word->text)
                     : TAKES_NOTHING;
    }
    return 0;
}

/* Whether the rule's option may match anywhere later in the command. For some programs it may not:
 * an option right after the name is the program's own, but a later one belongs to a subcommand, a
 * script or a remote command. */
static bool option_may_come_later(const struct word_match *match, size_t next)
{
    const struct command_view *view = match->view;
    const char *text = match->stage->words[next].text;
    if (text[0] != '-' || !text[1] || text_equal(text, "--"))
        return false;
    return next > 1 || (!match->program && !text_equal(view->name, "ssh") &&
                        wrapper_target(view->name, view->words, view->count).kind == RUNS_NOTHING);
}

/* Returns the index of the first word after `previous` that gives the option, or 0. Options before
 * the subcommand count too, as in `npm -g install`, except for git, where they mean something
 * else. */
static size_t find_option(const struct word_match *match, const struct pattern_word *wanted,
                          size_t at, size_t previous)
{
    const struct command_view *view = match->view;
    for (size_t i = !previous && text_equal(view->name, "git") ? at : previous + 1; i < view->count;
         i++) {
        const struct shell_word *word = &view->words[i];
        if (i >= at && text_equal(word->text, "--"))
            break;
        if (may_hide(match, wanted, word) ||
            (word->text[0] == '-' && word_denied(match, wanted, word->text)))
            return i;
    }
    return 0;
}

/* Each letter of `-rf` may be given anywhere. */
static size_t match_cluster(struct word_match *match, size_t next, size_t at)
{
    size_t last = 0;
    for (const char *letter = match->stage->words[next].text + 1; *letter; letter++) {
        const char option[] = {'-', *letter, '\0'};
        size_t found = find_option(match, &(struct pattern_word){WORD_EXACT, option, 2}, at, 0);
        if (!found)
            return 0;
        last = found > last ? found : last;
    }
    size_t reached = match_from(match, next + 1, at);
    return reached ? reached : match_from(match, next + 1, last + 1);
}

/* The rule's next word is the option's value, attached or not, or comes after it. */
static size_t match_behind_option(struct word_match *match, size_t next, size_t found)
{
    const char *value = strchr(match->view->words[found].text, '=');
    size_t reached = 0;
    if (value && next + 1 < match->stage->count &&
        word_matches(&match->stage->words[next + 1], value + 1))
        reached = match_from(match, next + 2, found + 1);
    return reached ? reached : match_from(match, next + 1, found + 1);
}

/* `git push --force` denies `git push origin --force`. Unless the option is known to take a value,
 * the rest of the rule may come before it. */
static size_t match_option(struct word_match *match, size_t next, size_t at)
{
    const struct pattern_word *wanted = &match->stage->words[next];
    if (wanted->kind == WORD_EXACT && spelling_is_cluster(match->view->name, wanted->text))
        return match_cluster(match, next, at);
    size_t found = find_option(match, wanted, at, 0), reached = 0;
    if (found && arity_of(match->program, wanted->text, true) != TAKES_VALUE)
        reached = match_from(match, next + 1, at);
    for (; found && !reached; found = find_option(match, wanted, at, found))
        reached = ++match->steps > MAX_STEPS ? found : match_behind_option(match, next, found);
    return reached;
}

/* Matches the stage's words, from index `next`, against the view's words, from index `at`. */
static size_t match_from(struct word_match *match, size_t next, size_t at)
{
    if (next == match->stage->count)
        return at;
    if (match->stage->words[next].kind == WORD_LATER)
        return match_later(match, next, at);
    if (match->mode == MATCH_ALLOW)
        return match_to_allow(match, next, at);
    size_t reached = match_to_deny(match, next, at);
    return reached || !option_may_come_later(match, next) ? reached : match_option(match, next, at);
}

size_t stage_match(const struct pattern_stage *stage, const struct command_view *view,
                   enum match_mode mode)
{
    bool named = word_matches(stage->words, view->name) ||
                 (mode != MATCH_ALLOW && spelling_is_version(stage->words->text, view->name));
    if (!named || (mode == MATCH_ALLOW && view->words[0].unknown))
        return 0;
    struct word_match match = {stage, view, program_named(view->name), mode};
    return match_from(&match, 1, 1);
}

const char *view_subcommand(const struct command_view *view)
{
    const struct program *program = program_named(view->name);
    for (size_t at = 1; at < view->count; at++) {
        const char *word = view->words[at].text;
        if (!is_option(word))
            return word;
        at += arity_of(program, word, true) == TAKES_VALUE;
    }
    return "";
}
