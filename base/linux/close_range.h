/* Closes many descriptors at once, whoever opened them. */
#pragma once

#include <stdbool.h>

/* Closes those from `first` to `last`, both included. Before Linux 5.9 it closes them one at a
 * time, up to the limit on open files, and returns false if that limit can't be read. */
bool close_between(int first, int last);
