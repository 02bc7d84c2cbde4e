/* Paths longer than PATH_MAX. No system call takes or gives one, but a program can still reach such
 * a folder step by step, as `rm -r` does. */
#pragma once

#include "base/compiler.h"
#include <limits.h>

#define LONG_PATH_MAX ((size_t)16 * PATH_MAX)

/* Finds the path of an open folder by listing its ancestors. Returns 0 or an errno. */
int long_path_of_folder(int folder, char out[LONG_PATH_MAX]) MUST_USE;
