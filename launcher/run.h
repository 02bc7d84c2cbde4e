/* One sandboxed command, from its start to its end, on the caller's loop. It neither prints nor
 * exits, and touches the process's signals and terminal only if asked to. A run borrows the loop,
 * the ruleset, the sink and what its options point to. */
#pragma once

#include "launcher/sandbox.h"

#define RUN_STATUS_TIMED_OUT 124

struct environment;

struct run_options {
    const char *const
        *arguments;        /* NULL-terminated; the first is looked up in the sandbox's PATH */
    const char *directory; /* where the command starts; NULL for the ruleset's folder */
    const int *streams;    /* three descriptors; NULL for the process's own */
    const int *passed;     /* more descriptors, which keep their numbers */
    size_t passed_count;
    const struct strvec *ports; /* each as given to --port; may be NULL */
    bool ports_on_host;
    bool new_session; /* as the policy's forceNewSession */
    /* Makes this process forward signals, share its terminal and stop when the command does. Only
     * one run at a time may set it. Without it, the command has a session of its own. */
    bool job_control;
    /* Starts no command, but a spawner that reads its requests from the first stream
     * (launcher/init/protocol/spawn.h). The time limit is then for each command. Linux only. */
    bool joinable;
    /* Called from the loop once the sandbox is set up and the command has started. May be NULL. */
    void (*started)(void *argument);
    void *argument;
};

struct run_result {
    int status;       /* the command's own, 128+n for a signal, or 1, 124, 126 or 127 from picket */
    int signal;       /* that ended the command, or 0 */
    bool interrupted; /* by Ctrl-C, which the calling shell notices only if we die by SIGINT */
    char limit[256];  /* a sentence on the limit that ended the run, or "" */
};

/* Makes an event loop that is suitable for a run. The caller frees it. */
struct event_base *run_new_loop(struct error *error);

struct run *run_start(struct event_base *base, const struct ruleset *ruleset,
                      const struct run_options *options, const struct sink *sink,
                      struct error *error);
/* Runs the loop until nothing of the sandbox is left, and what it sent has been delivered or has
 * stalled. False if the command couldn't be started or the sandbox was lost; `result` is filled in
 * either way. */
bool run_wait(struct run *run, struct run_result *result, struct error *error) MUST_USE;
void run_signal(struct run *run, int number);
/* As environment_build, with a placeholder wherever a variable holds one of the run's secrets. */
bool run_build_environment(const struct run *run, const struct ruleset *ruleset,
                           struct environment *environment, struct error *error) MUST_USE;
/* As sandbox_set_ruleset. It refuses rules that would terminate TLS for a further host. */
bool run_set_ruleset(struct run *run, const struct ruleset *ruleset, struct error *error) MUST_USE;
const struct ruleset *run_ruleset(const struct run *run);
struct sandbox *run_sandbox(const struct run *run);
/* Ends the sandbox if it is still running. */
void run_free(struct run *run);

/* Stops every process in the sandbox and returns the terminal, in the modes that it had before the
 * run, for a question to the user. The run keeps the descriptor, which blocks. -1 if there is no
 * terminal, the run is in the background or the terminal is lent already. */
int run_borrow_terminal(struct run *run);
void run_return_terminal(struct run *run);
/* Whether the command's terminal is in the mode of a full-screen program or a line editor. */
bool run_terminal_is_raw(const struct run *run);

/* Calls run_start, run_wait and run_free. */
bool run_command(struct event_base *base, const struct ruleset *ruleset,
                 const struct run_options *options, const struct sink *sink,
                 struct run_result *result, struct error *error) MUST_USE;
