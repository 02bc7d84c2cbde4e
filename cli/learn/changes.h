/* Finds where a folder was written to during a run, from the times at which inodes changed. Unlike
 * the time of modification, no program can set those. */
#pragma once

#include "base/strvec.h"
#include <time.h>

/* A time that all later changes are past, and no earlier one. It waits for the clock to tick. */
struct timespec changes_mark(void);
/* Adds a few absolute paths that between them cover all that has changed in the folder since. */
void changes_find(const char *folder, struct timespec since, struct strvec *out);
