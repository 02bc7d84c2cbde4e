/* The keys that a run may set. None of them names a program or a path, or changes where an
 * existing remote leads. All other entries must stay as they are, and in the same order. */
#include "policy/fs/git_config.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/fs/fs_glob.h"
#include <string.h>

#define WORD_CHARACTERS ALPHANUMERIC "._-"

enum git_value {
    VALUE_TEXT, /* git only shows or stores it */
    VALUE_WORD, /* a boolean, a number or a mode; a command needs more characters */
    VALUE_REF,
    VALUE_REMOTE, /* git takes the name of a missing remote for a path, and runs the hooks there */
    VALUE_URL,
};

static const struct harmless_key {
    const char *section;
    const char *name;
    bool has_subsection;
    enum git_value value;
} harmless_keys[] = {
    {"branch", "remote", true, VALUE_REMOTE},
    {"branch", "pushremote", true, VALUE_REMOTE},
    {"branch", "merge", true, VALUE_REF},
    {"branch", "rebase", true, VALUE_WORD},
    {"branch", "description", true, VALUE_TEXT},
    {"branch", "gh-merge-base", true, VALUE_REF},
    {"branch", "vscode-merge-base", true, VALUE_REF},
    {"remote", "fetch", true, VALUE_REF},
    {"remote", "tagopt", true, VALUE_WORD},
    {"remote", "prune", true, VALUE_WORD},
    {"remote", "gh-resolved", true, VALUE_REF},
    {"remote", "pushdefault", false, VALUE_REMOTE},
    {"submodule", "url", true, VALUE_URL},
    {"submodule", "active", true, VALUE_WORD},
    {"submodule", "branch", true, VALUE_REF},
    {"submodule", "update", true, VALUE_WORD},
    {"user", "name", false, VALUE_TEXT},
    {"user", "email", false, VALUE_TEXT},
    {"core", "sparsecheckout", false, VALUE_WORD},
    {"core", "sparsecheckoutcone", false, VALUE_WORD},
    {"core", "repositoryformatversion", false, VALUE_WORD},
    {"core", "autocrlf", false, VALUE_WORD},
    {"core", "eol", false, VALUE_WORD},
    {"index", "sparse", false, VALUE_WORD},
    {"extensions", "worktreeconfig", false, VALUE_WORD},
    {"pull", "rebase", false, VALUE_WORD},
    {"pull", "ff", false, VALUE_WORD},
    {"push", "autosetupremote", false, VALUE_WORD},
    {"fetch", "prune", false, VALUE_WORD},
    {"rerere", "enabled", false, VALUE_WORD},
    {"gc", "auto", false, VALUE_WORD},
    {"lfs", "repositoryformatversion", false, VALUE_WORD},
};

static bool made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool starts_with_one_of(const char *text, const char *characters)
{
    return *text && strchr(characters, *text);
}

/* https://host/path, ssh://user@host/path or user@host:path. No part may look like an option. */
static bool is_plain_url(const char *url)
{
    bool has_scheme = text_starts(url, "https://") || text_starts(url, "ssh://");
    const char *host = has_scheme ? strchr(url, ':') + strlen("://") : url;
    size_t length = strspn(host, WORD_CHARACTERS);
    if (host[length] == '@' && starts_with_one_of(host, ALPHANUMERIC)) {
        host += length + 1;
        length = strspn(host, WORD_CHARACTERS);
    }
    const char *path = host + length;
    if (has_scheme && *path == ':')
        path += 1 + strspn(path + 1, "0123456789");
    return starts_with_one_of(host, ALPHANUMERIC) && *path == (has_scheme ? '/' : ':') &&
           path[1] != '-' && !text_starts(path, "://") && made_of(path + 1, WORD_CHARACTERS "/~+%");
}

static bool is_ref(const char *value)
{
    for (const char *at = value; *at; at++)
        if ((unsigned char)*at <= ' ' || *at == '\\')
            return false;
    return value[strspn(value, "\"")] != '-';
}

static bool is_remote_address(const struct git_config_entry *entry)
{
    return entry->subsection && text_equal(entry->section, "remote") &&
           (text_equal(entry->name, "url") || text_equal(entry->name, "pushurl") ||
            text_equal(entry->name, "vcs"));
}

/* With `url_only`, a remote must have the address that both fetch and push use. */
static bool has_remote(const struct git_config *config, const char *name, bool url_only)
{
    for (size_t i = 0; i < config->count; i++) {
        const struct git_config_entry *entry = &config->entries[i];
        if (is_remote_address(entry) && text_equal(entry->subsection, name) &&
            (!url_only || text_equal(entry->name, "url")))
            return true;
    }
    return false;
}

static bool value_is_harmless(const struct git_config *config, enum git_value kind,
                              const char *value)
{
    if (!value || kind == VALUE_TEXT)
        return kind == VALUE_TEXT || kind == VALUE_WORD;
    if (kind == VALUE_WORD)
        return made_of(value, WORD_CHARACTERS);
    if (kind == VALUE_REF)
        return is_ref(value);
    return is_plain_url(value) || (kind == VALUE_REMOTE && made_of(value, WORD_CHARACTERS "/") &&
                                   (text_equal(value, ".") || has_remote(config, value, true)));
}

static const struct harmless_key *find_harmless(const struct git_config_entry *entry)
{
    for (size_t i = 0; i < COUNT_OF(harmless_keys); i++) {
        const struct harmless_key *key = &harmless_keys[i];
        if (text_equal(key->name, entry->name) && text_equal(key->section, entry->section) &&
            key->has_subsection == (entry->subsection != NULL))
            return key;
    }
    return NULL;
}

static bool is_allowed(const struct git_config_change *change, const struct git_config_entry *entry)
{
    for (size_t i = 0; i < change->allowed_keys->count; i++)
        if (glob_part_matches(change->allowed_keys->items[i], entry->key, strlen(entry->key), true))
            return true;
    return false;
}

/* An included file may define any remote or submodule, so none is known to be new. */
static bool has_include(const struct git_config *config)
{
    for (size_t i = 0; i < config->count; i++)
        if (text_equal(config->entries[i].section, "include") ||
            text_equal(config->entries[i].section, "includeif"))
            return true;
    return false;
}

static bool adds_remote(const struct git_config_change *change,
                        const struct git_config_entry *entry)
{
    return !change->of_worktree && is_remote_address(entry) && text_equal(entry->name, "url") &&
           starts_with_one_of(entry->subsection, ALPHANUMERIC) &&
           made_of(entry->subsection, WORD_CHARACTERS) && entry->value &&
           is_plain_url(entry->value) && !has_remote(change->before, entry->subsection, false) &&
           !has_include(change->before);
}

static bool same_entry(const struct git_config_entry *one, const struct git_config_entry *other)
{
    return text_equal(one->name, other->name) && text_equal(one->section, other->section) &&
           text_equal(one->subsection, other->subsection) && text_equal(one->value, other->value);
}

static bool has_entry(const struct git_config *config, const struct git_config_entry *entry)
{
    for (size_t i = 0; i < config->count; i++)
        if (same_entry(&config->entries[i], entry))
            return true;
    return false;
}

/* Returns the next old entry that must stay, or NULL. */
static const struct git_config_entry *next_fixed(const struct git_config_change *change,
                                                 size_t *index)
{
    while (*index < change->before->count) {
        const struct git_config_entry *entry = &change->before->entries[(*index)++];
        if (!find_harmless(entry) && !is_allowed(change, entry))
            return entry;
    }
    return NULL;
}

const struct git_config_entry *git_config_refused(const struct git_config_change *change)
{
    size_t index = 0;
    for (size_t i = 0; i < change->after->count; i++) {
        const struct git_config_entry *entry = &change->after->entries[i];
        const struct harmless_key *key = find_harmless(entry);
        if (is_allowed(change, entry) || adds_remote(change, entry))
            continue;
        if (key) {
            if ((!value_is_harmless(change->after, key->value, entry->value) ||
                 (key->value == VALUE_URL && has_include(change->before))) &&
                !has_entry(change->before, entry))
                return entry;
            continue;
        }
        const struct git_config_entry *fixed = next_fixed(change, &index);
        if (!fixed || !same_entry(fixed, entry))
            return fixed && has_entry(change->before, entry) ? fixed : entry;
    }
    return next_fixed(change, &index);
}

/* What git init and git clone write, beside harmless keys. */
static bool is_initial(const struct git_config_entry *entry)
{
    static const char *const keys[] = {
        "core.filemode",
        "core.bare",
        "core.logallrefupdates",
        "core.ignorecase",
        "core.symlinks",
        "core.precomposeunicode",
        "core.worktree",
        "extensions.objectformat",
        "extensions.refstorage",
        "remote.*.url",
        "remote.*.mirror",
        "remote.*.promisor",
        "remote.*.partialclonefilter",
        "submodule.active",
        "submodule.*.url",
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (glob_part_matches(keys[i], entry->key, strlen(entry->key), true))
            return true;
    return false;
}

bool git_config_is_plain(const struct git_config *config, const struct strvec *allowed_keys)
{
    struct git_config_change change = {.allowed_keys = allowed_keys};
    for (size_t i = 0; i < config->count; i++) {
        const struct git_config_entry *entry = &config->entries[i];
        const struct harmless_key *key = find_harmless(entry);
        if (!is_initial(entry) && !is_allowed(&change, entry) &&
            !(key && value_is_harmless(config, key->value, entry->value)))
            return false;
    }
    return true;
}
