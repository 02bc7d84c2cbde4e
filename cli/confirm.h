/* Yes-or-no questions. Anything but y or yes is no. Keys typed ahead are dropped, and no more than
 * a line is read. */
#pragma once

#include <stdbool.h>

/* Asks on standard error, and reads the answer from standard input. */
bool confirm(const char *question);

typedef bool confirm_function(const char *question);
/* A function that asks on the controlling terminal, wherever the standard streams lead. NULL if
 * there is no such terminal, or this process is not in its foreground. */
confirm_function *confirm_on_terminal(void);
