/* Starts a program with posix_spawn. The steps take effect in the child, in the order of the calls.
 * One that fails makes the later ones do nothing, so only spawn_finish needs a check. */
#pragma once

#include <signal.h>
#include <spawn.h>
#include <stdbool.h>

struct spawn_steps {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    bool initialized;
    short flags;
    int code; /* the errno of the step that failed, or 0 */
};

/* Every spawn_begin needs its spawn_finish. */
void spawn_begin(struct spawn_steps *spawn);
/* Duplicating a descriptor onto itself keeps it open across exec. */
void spawn_dup(struct spawn_steps *spawn, int from, int to);
/* Opens /dev/null as `fd`, with the flags of open. */
void spawn_open_null(struct spawn_steps *spawn, int fd, int flags);
void spawn_chdir(struct spawn_steps *spawn, const char *folder);
void spawn_new_session(struct spawn_steps *spawn);
void spawn_set_signal_mask(struct spawn_steps *spawn, const sigset_t *blocked);
/* Gives these signals their default action. */
void spawn_default_signals(struct spawn_steps *spawn, const sigset_t *signals);
/* Leaves no signal blocked or ignored. */
void spawn_reset_signals(struct spawn_steps *spawn);
/* Starts the program and frees the steps. Sets errno, which is 0 on success. */
bool spawn_finish(struct spawn_steps *spawn, const char *path, char *const *arguments,
                  char *const *environment, pid_t *pid);
