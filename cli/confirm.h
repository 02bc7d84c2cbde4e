/* Asks a yes-or-no question on standard error, and reads the answer from standard input. */
#pragma once

#include <stdbool.h>

/* Whether both streams are a terminal, and this process is in its foreground. */
bool confirm_has_terminal(void);
/* Anything but y or yes is no. Keys typed ahead are dropped, and no more than a line is read. */
bool confirm(const char *question);
