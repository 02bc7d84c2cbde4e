#include "policy/exec/command_options.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

static const struct known_subcommand {
    const char *programs, *name;
    const char *plain, *valued; /* options that change neither the target nor the harm */
    const char *disarming;      /* with one of these, the command does none of its usual work */
} subcommands[] = {
    {"git", "push",
     "-u --set-upstream -q --quiet -v --verbose --progress --no-progress --porcelain --atomic",
     "-o --push-option", "-n --dry-run"},
    {"git", "clean", "-d -f --force -x -X -q --quiet", "-e --exclude", "-n --dry-run"},
    {"git", "merge", "-q --quiet -v --verbose --ff --ff-only --no-ff --no-edit", "-m", "--abort"},
    {"git", "rebase", "-q --quiet -v --verbose", "", "--abort --show-current-patch"},
    {"git", "fetch", "-q --quiet -v --verbose --progress", "--depth", "--dry-run"},
    {"git", "pull", "-q --quiet -v --verbose --progress --ff-only --no-edit", "", "--dry-run"},
    {"npm pnpm", "publish", "--json --no-git-checks", "--access --tag", "--dry-run"},
    {"cargo", "publish", "-q --quiet -v --verbose --allow-dirty --locked --no-verify --workspace",
     "-p --package", "-n --dry-run"},
};

static const struct known_subcommand *subcommand_of(const struct command_view *view)
{
    const char *name = view_subcommand(view);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (word_listed(subcommands[i].programs, view->name) &&
            text_equal(subcommands[i].name, name))
            return &subcommands[i];
    return NULL;
}

/* Reads one-letter options that take no value, such as git's `-ndx`. */
static bool read_cluster(const struct known_subcommand *known, const char *letters, bool *disarmed)
{
    for (; *letters; letters++) {
        const char option[] = {'-', *letters, '\0'};
        if (word_listed(known->disarming, option))
            *disarmed = true;
        else if (!word_listed(known->plain, option))
            return false;
    }
    return true;
}

/* Returns the number of words read, or 0 if the option is not known. */
static size_t read_option(const struct known_subcommand *known, const struct command_view *view,
                          size_t at, bool *disarmed)
{
    const char *word = view->words[at].text;
    if (view->words[at].unknown || word[0] != '-' || !word[1])
        return 0;
    if (word_listed(known->valued, word)) {
        const struct shell_word *value = at + 1 < view->count ? &view->words[at + 1] : NULL;
        /* Programs differ on whether a word that starts with a dash can be a value. */
        return value && !value->unknown && value->text[0] != '-' ? 2 : 0;
    }
    if (word[1] != '-')
        return read_cluster(known, word + 1, disarmed);
    if (word_listed(known->disarming, word)) {
        *disarmed = true;
        return 1;
    }
    return word_listed(known->plain, word) ||
           word_listed_n(known->valued, word, strcspn(word, "="));
}

size_t options_harmless_span(const struct command_view *view, size_t at)
{
    const struct known_subcommand *known = subcommand_of(view);
    bool disarmed = false;
    return known ? read_option(known, view, at, &disarmed) : 0;
}

static bool is_disarmed(const struct command_view *view, size_t at)
{
    const struct known_subcommand *known = subcommand_of(view);
    /* npm would read the operand in `--dry-run false` as the option's value. */
    bool takes_operands = text_equal(view->name, "git"), disarmed = false;
    while (known && at < view->count) {
        const struct shell_word *word = &view->words[at];
        if (takes_operands && text_equal(word->text, "--"))
            break;
        bool is_operand = takes_operands && !word->unknown && word->text[0] != '-';
        size_t span = is_operand ? 1 : read_option(known, view, at, &disarmed);
        if (!span)
            return false;
        at += span;
    }
    return disarmed;
}

bool options_make_harmless(const struct pattern_stage *deny, const struct command_view *view)
{
    size_t at = stage_match(deny, view, MATCH_ALLOW);
    /* After `git checkout --`, every word is a path. */
    if (!at || at == view->count || view->words[at - 1].text[0] == '-')
        return false;
    const char *next = view->words[at].text;
    bool asks_help =
        text_equal(next, "--help") || (text_equal(next, "-h") && text_equal(view->name, "git"));
    return (asks_help && at + 1 == view->count) || is_disarmed(view, at);
}

static bool may_be_disk(const char *file, const char *cwd)
{
    static const char *const harmless[] = {
        "/dev/null",   "/dev/zero",   "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
        "/dev/stdout", "/dev/stderr", "/dev/fd",   "/dev/pts",    "/dev/shm"};
    char path[PATH_MAX];
    if (!path_join(path, cwd ? cwd : "/", file))
        return true;
    path_clean(path);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (path_within(path, harmless[i]))
            return false;
    return path_within(path, "/dev");
}

bool options_dd_writes_disk(const struct command_view *view, const char *cwd)
{
    for (size_t i = 1; i < view->count; i++)
        if (text_starts(view->words[i].text, "of=") &&
            may_be_disk(view->words[i].text + strlen("of="), cwd))
            return true;
    return false;
}
