#include "netns/linux/helper_process.h"

#include "base/spawn.h"
#include "base/text.h"
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

bool helper_process_spawn(int program, const char *name, int link, char *const *variables,
                          pid_t *pid, struct error *error)
{
    char path[32];
    sigset_t all;
    struct spawn_steps spawn;
    sigfillset(&all);
    text_format(path, sizeof path, "/proc/self/fd/%d", program);
    spawn_begin(&spawn);
    spawn_dup(&spawn, link, STDIN_FILENO);
    spawn_open_null(&spawn, STDOUT_FILENO, O_WRONLY);
    spawn_open_null(&spawn, STDERR_FILENO, O_WRONLY);
    spawn_set_signal_mask(&spawn, &all);
    spawn_new_session(&spawn);
    return spawn_finish(&spawn, path, (char *[]){(char *)name, NULL},
                        variables ? variables : (char *[]){NULL}, pid) ||
           fail_errno(error, "can't start %s", name);
}
