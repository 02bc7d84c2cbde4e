/* Works out how a command is confined on Linux. The result is the mounts that bubblewrap makes, and
 * the lockdown plan from which the init sets up masks, Landlock, the seccomp filter, the write
 * broker and the check at exec. It borrows what it is given. */
#pragma once

#include "launcher/linux/mount_args.h"
#include "netns/bridge.h"

struct confine_options {
    struct event_base *base;         /* NULL when only describing: nothing on disk changes */
    const struct bridge_file *files; /* shown in place of the host's files */
    size_t file_count;
    struct interception_files *interception; /* NULL when only describing */
    bool own_network;                        /* the sandbox has a network namespace */
    bool unsized;                            /* bubblewrap has no --size, which came in 0.7 */
};

/* What the launcher passes to bubblewrap and the init. The struct confine owns it. */
struct confine_handoff {
    struct mount_args mounts; /* for bubblewrap: every mount, /proc, /dev and /tmp among them */
    struct strvec variables;  /* NAME=value for the command: TMPDIR, XDG_RUNTIME_DIR */
    struct buffer lockdown;   /* for lockdown_prepare */
};

struct confine *confine_new(const struct ruleset *ruleset, const struct confine_options *options,
                            const struct sink *sink, struct error *error);
void confine_free(struct confine *confine);

const struct confine_handoff *confine_handoff(const struct confine *confine);
/* Call once bubblewrap has been started, to close the host's copies of the descriptors. */
void confine_started(struct confine *confine);
/* Sets what `picket check` answers from inside the sandbox. Call it before the command starts, and
 * whenever the rules change. */
bool confine_show_policy(struct confine *confine, const struct ruleset *ruleset,
                         struct error *error) MUST_USE;
/* Appends the readable description for `config plan`. */
void confine_describe(const struct confine *confine, struct buffer *out);
