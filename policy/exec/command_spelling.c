#include "policy/exec/command_spelling.h"

#include "base/text.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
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

bool spelling_is_version(const char *wanted, const char *name)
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

bool spelling_is_cluster(const char *program, const char *word)
{
    return word[0] == '-' && word[1] && word[2] && !word[1 + strspn(word + 1, LETTERS)] &&
           word_listed(CLUSTERING_PROGRAMS, program);
}

bool spelling_gives(const char *program, const char *wanted, const char *word)
{
    if (!spelling_is_cluster(program, word))
        return is_same(program, wanted, word, strcspn(word, word[0] == '-' ? "=" : ""));
    for (const char *letter = word + 1; *letter; letter++)
        if (is_same(program, wanted, (const char[]){'-', *letter, '\0'}, 2))
            return true;
    return false;
}

bool spelling_is_filler(const char *program, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(fillers); i++)
        if (word_listed(fillers[i].programs, program) && word_listed(fillers[i].words, word))
            return true;
    return false;
}
