/* Finding bubblewrap, and starting it with the sandbox's init as its command. */
#pragma once

#include "base/strvec.h"
#include "policy/ruleset.h"
#include <sys/types.h>

/* Finds bwrap in the system's folders, or else the first on PATH that the user can't replace and
 * that the rules don't make writable. `rules` may be NULL. */
bool bubblewrap_find(const struct context *context, const struct fs_rules *rules,
                     char out[PATH_MAX], struct error *error) MUST_USE;

/* Runs it to its end with the NULL-terminated `words`, and collects what it prints. If it fails,
 * the error gives the likely cause and its remedy. */
bool bubblewrap_run(const char *program, const char *const *words, struct buffer *output,
                    struct error *error) MUST_USE;
/* Whether it can give a tmpfs a size, which came with version 0.7. It runs the program. */
bool bubblewrap_takes_size(const char *program);

struct bubblewrap_options {
    const char *program;
    const struct strvec *mounts;
    bool own_network;
    int channel; /* the init's end */
    int console; /* a terminal to show as /dev/console in the sandbox, or -1 */
    const int *inherited;
    size_t inherited_count;
};

/* The caller reaps `pid` and closes `messages`, a pipe from bubblewrap's standard error that
 * reaches end-of-file when bubblewrap exits. */
struct bubblewrap {
    pid_t pid;
    int messages;
};

bool bubblewrap_start(const struct bubblewrap_options *options, struct bubblewrap *started,
                      struct error *error) MUST_USE;
