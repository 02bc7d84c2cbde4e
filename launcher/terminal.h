/* picket's controlling terminal, and the state in which the run found it. The caller owns the
 * struct, and ignores SIGTTOU. Every function accepts a process that has no terminal. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

struct terminal {
    int fd;           /* -1 if there is none */
    bool interactive; /* it is the command's input and output, so this is no pipeline */
    bool known;       /* `modes` were read in the foreground, so they are not a line editor's */
    struct termios modes;
    struct termios modes_before_loan;
    pid_t foreground_before_loan;
};

void terminal_open(struct terminal *terminal, const int streams[3]);
void terminal_close(struct terminal *terminal);
/* Whether picket's process group is in the foreground. */
bool terminal_is_ours(const struct terminal *terminal);
/* Takes the foreground back from a process group that has ended, and restores the modes. */
void terminal_recover(const struct terminal *terminal, bool crashed);

/* The first takes the foreground and sets canonical mode for a prompt. The second undoes that. */
void terminal_lend(struct terminal *terminal);
void terminal_end_loan(const struct terminal *terminal);
