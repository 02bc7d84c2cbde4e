/* A pseudo-terminal for the command, relayed to picket's own terminal, which the command then never
 * holds. It borrows the loop and the terminal. */
#pragma once

#include "launcher/sandbox.h"
#include "launcher/terminal.h"

/* Opens both ends of a new pseudo-terminal. The caller closes whichever is not -1. */
typedef bool pty_opener(void *argument, int *master, int *slave);

/* Puts the new terminal in `process`, in place of each stream that is picket's terminal. It comes
 * from `opener`, or if that is NULL from the host. In a pipeline, keys wait for pty_resume. */
struct pty *pty_open(struct event_base *base, const struct terminal *outer, pty_opener *opener,
                     void *argument, struct sandbox_process *process, struct error *error);
/* Delivers the output that is left, and frees the relay. Accepts NULL. */
void pty_close(struct pty *pty);

/* Stops reading keys and gives the outer terminal its modes back. */
void pty_pause(struct pty *pty);
/* Reads keys again, once picket is in the foreground. */
void pty_resume(struct pty *pty);
void pty_resize(const struct pty *pty);
/* Gives the caller copies, or -1, of the master end and of picket's terminal. Neither blocks. */
void pty_copy_ends(const struct pty *pty, int *master, int *outer);
/* Returns the slave end, which the relay still owns. */
int pty_terminal(const struct pty *pty);
