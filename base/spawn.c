#include "base/spawn.h"

#include <errno.h>

void spawn_begin(struct spawn_steps *spawn)
{
    *spawn = (struct spawn_steps){0};
    spawn->code = posix_spawn_file_actions_init(&spawn->actions);
    if (spawn->code)
        return;
    spawn->code = posix_spawnattr_init(&spawn->attributes);
    spawn->initialized = !spawn->code;
    if (!spawn->initialized)
        posix_spawn_file_actions_destroy(&spawn->actions);
}

void spawn_dup(struct spawn_steps *spawn, int from, int to)
{
    if (!spawn->code)
        spawn->code = posix_spawn_file_actions_adddup2(&spawn->actions, from, to);
}

void spawn_open_null(struct spawn_steps *spawn, int fd, int flags)
{
    if (!spawn->code)
        spawn->code = posix_spawn_file_actions_addopen(&spawn->actions, fd, "/dev/null", flags, 0);
}

void spawn_chdir(struct spawn_steps *spawn, const char *folder)
{
    if (!spawn->code)
        spawn->code = posix_spawn_file_actions_addchdir_np(&spawn->actions, folder);
}

void spawn_new_session(struct spawn_steps *spawn)
{
    spawn->flags |= POSIX_SPAWN_SETSID;
}

void spawn_set_signal_mask(struct spawn_steps *spawn, const sigset_t *blocked)
{
    spawn->flags |= POSIX_SPAWN_SETSIGMASK;
    if (!spawn->code)
        spawn->code = posix_spawnattr_setsigmask(&spawn->attributes, blocked);
}

void spawn_default_signals(struct spawn_steps *spawn, const sigset_t *signals)
{
    spawn->flags |= POSIX_SPAWN_SETSIGDEF;
    if (!spawn->code)
        spawn->code = posix_spawnattr_setsigdefault(&spawn->attributes, signals);
}

void spawn_reset_signals(struct spawn_steps *spawn)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    spawn_set_signal_mask(spawn, &none);
    spawn_default_signals(spawn, &all);
}

bool spawn_finish(struct spawn_steps *spawn, const char *path, char *const *arguments,
                  char *const *environment, pid_t *pid)
{
    int code = spawn->code;
    if (!code)
        code = posix_spawnattr_setflags(&spawn->attributes, spawn->flags);
    if (!code)
        code = posix_spawn(pid, path, &spawn->actions, &spawn->attributes, arguments, environment);
    if (spawn->initialized) {
        posix_spawnattr_destroy(&spawn->attributes);
        posix_spawn_file_actions_destroy(&spawn->actions);
    }
    errno = code;
    return !code;
}
