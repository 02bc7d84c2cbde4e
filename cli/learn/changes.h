/* Finds what was written in a folder during a run, from the inodes' ctime. Unlike mtime, a program
 * can't set that. */
#pragma once

#include "base/strvec.h"
#include <time.h>

/* Returns a time that separates earlier changes from later ones. It sleeps for a clock tick. */
struct timespec changes_mark(void);
/* Adds a few absolute paths that together cover everything in the folder that changed after
 * `since`. */
void changes_find(const char *folder, struct timespec since, struct strvec *out);
