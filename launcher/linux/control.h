/* The host's end of a running sandbox. It turns messages from the init and from bubblewrap into the
 * events of launcher/sandbox.h, and implements that header's requests to a running sandbox. */
#pragma once

#include "launcher/linux/bubblewrap.h"
#include "launcher/linux/cgroup.h"
#include "launcher/linux/interception_files.h"

struct linux_sandbox {
    struct sandbox common;
    struct bridge *bridge;
    struct gateway *gateway; /* NULL in direct mode */
    struct confine *confine;
    struct interception_files interception_files;
    struct cgroup cgroup;
    struct control *control;
    bool unsized; /* limits.tmpSize is set, but bubblewrap lacks --size */
};

static inline struct linux_sandbox *linux_sandbox_of(struct sandbox *common)
{
    return (struct linux_sandbox *)common;
}

struct control_options {
    struct sandbox *sandbox;
    const struct cgroup *cgroup;
    uint64_t ignored_signals;
    int channel;                  /* taken over, even on failure */
    struct bubblewrap bubblewrap; /* likewise */
};

struct control *control_new(const struct control_options *options, struct error *error);
/* Ends the sandbox if it is still running, and waits for that. */
void control_free(struct control *control);
/* Handles the messages that the init has sent so far. */
void control_catch_up(struct control *control);
/* Ends the sandbox; `ended` will carry this error. */
void control_fail(struct control *control, const struct error *error);
