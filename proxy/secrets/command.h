/* Runs a secret's `command` on the host, without blocking. It starts in `/`, with no input and a
 * PATH without the exposed folders of host_paths.h. Its standard error is discarded, since that may
 * hold the value. The caller owns the struct. */
#pragma once

#include "policy/net/secret_set.h"
#include "proxy/secrets/host_paths.h"
#include <sys/types.h>

#define SECRET_COMMAND_SECONDS 60

struct secret_command {
    pid_t pid;  /* 0 if it is not running */
    int output; /* -1 once it has ended */
    uint64_t due_ms;
    const char *program;
    char text[SECRET_MAX_BYTES + 8]; /* with room for a BOM and a line break */
    size_t size;
};

enum secret_progress {
    SECRET_RUNNING,
    SECRET_PRINTED, /* `text` holds its output */
    SECRET_FAILED,
};

/* With `detached` it gets a session of its own, and so can't use the terminal. */
bool secret_command_start(struct secret_command *command, const struct rule_list *words,
                          struct secret_host_view view, bool detached, struct error *error)
    MUST_USE;
/* Waits for at most `wait_ms`. */
enum secret_progress secret_command_poll(struct secret_command *command, int wait_ms,
                                         struct error *error) MUST_USE;
/* Ends it if it is running, and wipes its output. The struct may be zeroed. */
void secret_command_finish(struct secret_command *command);
