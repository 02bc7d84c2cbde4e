/* Preloaded into picket, this makes the start of the mask keeper fail. A seccomp filter can't tell
 * that from the start of the proxy's process, which makes the same system calls. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <string.h>

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    __typeof__(posix_spawn) *real;
    if (strcmp(argv[0], "sandbox-masks") == 0)
        return EAGAIN;
    *(void **)&real = dlsym(RTLD_NEXT, "posix_spawn");
    return real ? real(pid, path, actions, attributes, argv, envp) : ENOSYS;
}
