/* The host's end of a running sandbox. It turns messages from the init and from bubblewrap into the
 * events of launcher/sandbox.h, and sends requests to the init. */
#pragma once

#include "launcher/linux/bubblewrap.h"
#include "launcher/linux/cgroup.h"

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
/* Ends the sandbox; `ended` will carry this error. */
void control_fail(struct control *control, const struct error *error);

/* These implement the sandbox_ functions of the same names. */
void control_signal(struct control *control, int number);
void control_resume(struct control *control, bool foreground);
bool control_freeze(struct control *control, bool *has_terminal);
void control_thaw(struct control *control);
void control_end_all(struct control *control, int number);
