/* A pseudo-terminal for the command, relayed to picket's own terminal, which the command then never
 * holds. It borrows the loop and the terminal. */
#pragma once

#include "launcher/sandbox.h"
#include "launcher/terminal.h"

/* Puts the new terminal in `process`, in place of each stream that is a terminal. */
struct pty *pty_open(struct event_base *base, const struct terminal *outer,
                     struct sandbox_process *process, struct error *error);
/* Delivers the output that is left, and frees the relay. Accepts NULL. */
void pty_close(struct pty *pty);

/* Stops reading keys and gives the outer terminal its modes back. */
void pty_pause(struct pty *pty);
/* Reads keys again, once picket is in the foreground. */
void pty_resume(struct pty *pty);
void pty_resize(const struct pty *pty);
/* Returns the slave end, which the relay still owns. */
int pty_terminal(const struct pty *pty);
