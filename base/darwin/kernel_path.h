/* The name by which the kernel, and so Seatbelt, knows a file. The tests put a fake behind this. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Doesn't open the file, nor follow a symlink in the last component. False if it is missing. */
bool kernel_path(const char *path, char out[PATH_MAX]);
