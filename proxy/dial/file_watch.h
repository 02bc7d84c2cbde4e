/* Tells whether a file has changed, by stat alone. `{0}` is the initial state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct file_watch {
    uint64_t identity[5];
    bool looked;
};

/* True at the first call, and whenever the file differs from what the last call saw. */
bool file_watch_changed(struct file_watch *watch, const char *path);
