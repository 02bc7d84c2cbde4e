/* Job control: makes picket behave towards its caller and its terminal as the command would. It
 * forwards signals, stops when the command stops, hands over the foreground, and restores the
 * terminal at the end. It changes the process's signal handling until it is freed. */
#pragma once

#include "launcher/pty.h"

struct job_options {
    const char *const *arguments;
    bool new_session;
    bool own_terminal; /* a new session gets a pseudo-terminal, which picket relays */
    /* If set, it gets one from here whenever picket has a terminal, even in a pipeline. There it
     * starts in the background, and picket reads no key until the command asks for the terminal. */
    pty_opener *open_pty;
    /* These two do as sandbox_signal and sandbox_resume. */
    void (*signal)(void *argument, int number);
    void (*resume)(void *argument, bool foreground);
    /* Gets the signals that come after job_ended, except those that the caller had ignored. */
    void (*late_signal)(void *argument, int number);
    void *argument;
};

/* Chooses the command's session, process group and terminal, and records them in `process`. */
struct job *job_new(struct event_base *base, const struct job_options *options,
                    struct sandbox_process *process, struct error *error);
void job_stopped(struct job *job, int number);
/* As pty_copy_ends, if there is a pseudo-terminal. Call it before job_ended. */
void job_copy_pty(const struct job *job, int *master, int *outer);
/* Call once no process is left. Returns whether picket should die by SIGINT, to tell its shell. */
bool job_ended(struct job *job, int status, int signal_number);
void job_free(struct job *job);

/* These implement the run_ functions of the same names. */
int job_borrow_terminal(struct job *job, struct sandbox *sandbox);
void job_return_terminal(struct job *job, struct sandbox *sandbox);
bool job_terminal_is_raw(const struct job *job);
