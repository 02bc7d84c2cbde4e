/* Tells which changed files somebody is likely to run later, outside the sandbox. It only orders a
 * listing, and can't be complete. */
#pragma once

#include <stdbool.h>

/* `home` is "" if there is none. */
bool runs_later(const char *path, const char *home);
