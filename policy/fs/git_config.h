/* Reads git's config syntax, and decides whether a change to a repository's config is harmless.
 * Nothing here touches the filesystem.
 *
 * The reader is stricter than git's: it refuses what git's versions, or other programs that read
 * the file, could take in different ways. Values are compared as written, without decoding. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/strvec.h"

#define GIT_CONFIG_MAX_SIZE ((size_t)1 << 20)
#define GIT_CONFIG_MAX_ENTRIES 10000
#define GIT_CONFIG_MAX_KEY 1024

struct git_config_entry {
    const char *key;        /* section.name or section.subsection.name, in the file's letter case */
    const char *section;    /* in lower case, as is `name` */
    const char *subsection; /* NULL if there is none */
    const char *name;
    const char *value; /* with its quotes and escapes; NULL for a key without `=` */
};

/* `{0}` is an empty one. It owns its strings. */
struct git_config {
    struct git_config_entry *entries;
    size_t count;
    struct arena arena;
};

/* False if the text is malformed or over a limit, or if memory runs out. */
bool git_config_parse(const char *text, size_t size, struct git_config *config) MUST_USE;
void git_config_free(struct git_config *config);

struct git_config_change {
    const struct git_config *before, *after;
    const struct strvec *allowed_keys; /* globs, from filesystem.allowGitConfigKeys */
    bool of_worktree; /* the file is config.worktree, which adds to another config */
};

/* Returns an entry that the change may not add, remove or reorder, or NULL if it is harmless. */
const struct git_config_entry *git_config_refused(const struct git_config_change *change);
/* Whether a new repository's config has only harmless and allowed keys, and those of a clone. */
bool git_config_is_plain(const struct git_config *config, const struct strvec *allowed_keys);
