/* Checking all that a large folder holds takes long, and other writes must not wait for it. So the
 * check runs without the broker's lock, and counts only if no write came near either path. */
#pragma once

#include "base/compiler.h"
#include <stdatomic.h>
#include <stdbool.h>

struct broker;

struct move_watch {
    const char *from, *to;
    atomic_bool disturbed;
    struct move_watch *next;
};

/* Releases `names`, which the caller holds exclusively. */
void move_watch_begin(struct broker *broker, struct move_watch *watch);
/* Takes it again. False if a write may have changed what was checked. */
bool move_watch_end(struct broker *broker, struct move_watch *watch) MUST_USE;
/* Call it for each allowed write, holding `names`. */
void move_watch_note(const struct broker *broker, const char *path);
