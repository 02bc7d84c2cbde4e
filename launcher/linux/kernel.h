/* What the running kernel offers a sandbox. Asking takes a few system calls. */
#pragma once

#include <stdbool.h>

struct kernel {
    unsigned landlock_abi;   /* 0 without a Landlock that lets files move between folders */
    const char *no_listener; /* why the init can't be told of a command's calls, or NULL */
    bool waits_killably;     /* Linux 5.19 */
};

struct kernel kernel_probe(void);
/* Whether the init, given CAP_SYS_ADMIN in its namespace, can count on making mounts. */
bool kernel_lets_init_mount(void);
/* Installs a seccomp filter that allows everything, and returns 0 or an errno. The filter and
 * no_new_privs can't be undone, so call it in a thread or a process that is about to end. */
int kernel_try_filter(bool with_listener);
