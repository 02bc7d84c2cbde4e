/* Recognizes the one-off names that programs give to temporary files. A grant of such a name would
 * be of no use in the next run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the name without a suffix like .tmp, .1234.tmp, .lock or .Xa8kQ2, which is the name
 * of the file that it is meant to replace. 0 if it has no such suffix. */
size_t temporary_name_stem(const char *name);
/* Whether some part of the name looks random, as in sedXa8kQ2 or tmp.k3j9x0a1. */
bool temporary_name_is_random(const char *name);
