#include "netns/linux/helper_process.h"

#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int spawn_with(posix_spawn_file_actions_t *actions, posix_spawnattr_t *attributes,
                      int program, const char *name, int link, char *const *variables, pid_t *pid)
{
    char path[32];
    sigset_t all;
    sigfillset(&all);
    text_format(path, sizeof path, "/proc/self/fd/%d", program);
    int code = posix_spawn_file_actions_adddup2(actions, link, STDIN_FILENO);
    for (int fd = STDOUT_FILENO; !code && fd <= STDERR_FILENO; fd++)
        code = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_WRONLY, 0);
    if (!code)
        code = posix_spawnattr_setsigmask(attributes, &all);
    if (!code)
        code = posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    return code ? code
                : posix_spawn(pid, path, actions, attributes, (char *[]){(char *)name, NULL},
                              variables ? variables : (char *[]){NULL});
}

bool helper_process_spawn(int program, const char *name, int link, char *const *variables,
                          pid_t *pid, struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int code = posix_spawn_file_actions_init(&actions);
    if (!code) {
        code = posix_spawnattr_init(&attributes);
        if (!code) {
            code = spawn_with(&actions, &attributes, program, name, link, variables, pid);
            posix_spawnattr_destroy(&attributes);
        }
        posix_spawn_file_actions_destroy(&actions);
    }
    errno = code;
    return !code || fail_errno(error, "can't start %s", name);
}
