/* The running process's executable and environment. */
#pragma once

#include "base/compiler.h"
#include <limits.h>
#include <stdbool.h>

/* Finds the path of the running executable, with symlinks resolved. */
bool process_program(char out[PATH_MAX]) MUST_USE;
const char *const *process_environment(void);
