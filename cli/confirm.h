/* A question of yes or no, on standard error and standard input. */
#pragma once

#include <stdbool.h>

/* Whether both are a terminal, of which this process is in the foreground. */
bool confirm_has_terminal(void);
/* Anything but y or yes is no. Keys typed ahead are dropped, and no more than a line is read. */
bool confirm(const char *question);
