/* Python's versions, as PEP 440 defines them. The functions are those of struct ecosystem. */
#pragma once

#include <stdbool.h>

bool pep440_normalize(char *version);
int pep440_compare(const char *a, const char *b);
bool pep440_is_prerelease(const char *version);
