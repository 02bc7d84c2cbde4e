/* OpenSSH's client configuration, as far as it decides where ssh goes and what it runs there. It is
 * read here, and not by `ssh -G`, because that would run the programs of `Match exec`. Uses libc
 * alone. */
#pragma once

#include "base/arena.h"
#include "base/strvec.h"

#define SSH_SYSTEM_FOLDER "/etc/ssh"
#define SSH_SYSTEM_CONFIG SSH_SYSTEM_FOLDER "/ssh_config"
#define SSH_CONFIG_MAX_BYTES ((size_t)8 << 20) /* in all files together */
#define SSH_CONFIG_MAX_FILES 2000

enum ssh_keyword {
    /* Settings. For each, the first value that applies wins. */
    SSH_HOST_NAME,
    SSH_USER,
    SSH_PORT,
    SSH_TAG,
    SSH_PROXY_JUMP,
    SSH_PROXY_COMMAND,
    SSH_REMOTE_COMMAND,
    SSH_FORWARD, /* of any kind of port */
    SSH_TUNNEL,
    SSH_CLEAR_FORWARDS,
    SSH_CANONICALIZE,
    SSH_CANONICAL_DOMAINS,
    SSH_CONTROL_PATH, /* only with `with_control_path` */
    SSH_KEY_PATH,     /* likewise: a key, or an agent's socket */
    SSH_TRUSTED_PATH, /* likewise: known hosts, or a library that ssh loads */
    SSH_SETTING_COUNT,
    /* Structure. An included file's lines lie between SSH_INCLUDE and SSH_INCLUDE_END. */
    SSH_HOST = SSH_SETTING_COUNT,
    SSH_MATCH,
    SSH_INCLUDE,
    SSH_INCLUDE_END,
};

struct ssh_line {
    enum ssh_keyword keyword;
    const char **words; /* at least one, except for SSH_INCLUDE and its end */
    size_t count;
};

/* Set the first four, and the rest to zero. It owns its lines. */
struct ssh_config {
    const char *cwd, *home;             /* `home` is $HOME, for Include */
    int (*open_file)(const char *path); /* may be NULL */
    bool with_control_path;             /* keep the paths, which don't matter to the rules */
    struct ssh_line *lines;
    size_t count;
    struct strvec files;    /* those that were read, in that order */
    struct strvec includes; /* the patterns of each Include, made absolute */
    const char *problem;    /* why the lines may not be all that ssh will see, or NULL */
    size_t bytes, visits;
    struct arena arena;
};

void ssh_config_free(struct ssh_config *config);
#define AUTO_SSH_CONFIG __attribute__((cleanup(ssh_config_free)))

/* A setting as `-o` takes it. */
void ssh_config_add_text(struct ssh_config *config, const char *text);
void ssh_config_add(struct ssh_config *config, enum ssh_keyword keyword, const char *value);
/* False if there is no such file, or it can't be opened. */
bool ssh_config_add_file(struct ssh_config *config, const char *path, bool of_system);

#define SSH_MAX_GUESSES 8

/* The result of applying the configuration under one set of guesses. The caller sets the first four
 * members. */
struct ssh_outcome {
    const char *alias, *local_user;
    /* Bit n is the assumed result of the nth condition that only ssh can evaluate, such as `Match
     * exec`. */
    unsigned guesses;
    size_t domain; /* which of CanonicalDomains, from 1, turns out to hold the name; or 0 */
    unsigned guesses_used;
    const struct ssh_line *settings[SSH_SETTING_COUNT];
    char host[1024];
    size_t domain_count;
};

void ssh_config_apply(const struct ssh_config *config, struct ssh_outcome *outcome);
/* NULL if it is not set, or set to "none". */
const char *ssh_setting(const struct ssh_outcome *outcome, enum ssh_keyword keyword);
/* Whether it is set to anything but "no". */
bool ssh_setting_on(const struct ssh_outcome *outcome, enum ssh_keyword keyword);
/* Replaces %h, %n, %p, %r, %u and %%. False if another token is left in the text. */
bool ssh_expand(const struct ssh_outcome *outcome, const char *text, struct buffer *out);
