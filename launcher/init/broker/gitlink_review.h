/* Reports a submodule that the run has given a config that may run programs.
 *
 * `git status` enters each submodule that the index lists, and obeys whatever its .git leads to. A
 * .git file is empty when the broker opens it, and the gitdir and the index can change afterwards
 * in many ways. So the broker only keeps the paths of the checkouts whose .git the run made, and
 * looks at how they stand when the command has ended. All of this is thread-safe. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include <pthread.h>

struct new_checkouts {
    pthread_mutex_t lock;
    struct strvec folders;
    bool warned; /* that there are too many */
};

struct broker;

/* Call this before a write to `path`. Returns 0, or an errno if it is a .git that can't be kept
 * track of, and so must not be written. */
int gitlink_note_write(struct broker *broker, const char *path) MUST_USE;
/* Likewise, before a folder is renamed. */
int gitlink_note_move(struct broker *broker, const char *from, const char *to) MUST_USE;
/* Sends NOTICE_LIVE_CONFIG for each such submodule. */
void gitlink_review(struct broker *broker);
